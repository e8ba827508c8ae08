package testkit

// MPIEnvironment lets Open MPI 4 and 5 start more ranks than there are cores, also as root, as in a
// container, and end a failed job without their pauses.
var MPIEnvironment = []string{
	"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
	"OMPI_MCA_rmaps_base_oversubscribe=1", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
	"OMPI_MCA_odls_base_sigkill_timeout=0",
}
