package runfolder

// SignaturesFile lets an evaluation recognize the scenes of the training images. Exports never hold it.
const SignaturesFile = "signatures.bin"
