package memory

func trimC() {}
