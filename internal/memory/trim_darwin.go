package memory

func trimC() {}

func mallocSparingly() {}
