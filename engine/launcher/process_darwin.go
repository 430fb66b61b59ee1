package launcher

func prepareProcess() error { return forbidCoreFiles() }
