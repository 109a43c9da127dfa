# SPDX-License-Identifier: GPL-2.0-or-later
# Open MPI's best settings here. It loads only the plugins that it needs, which shortens its start, and sends a row or a
# gift of nodes without waiting for the receiver. The programs sleep when they have no work, so it need not yield.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self OMPI_MCA_osc=sm OMPI_MCA_coll=basic,libnbc,self,tuned
export HWLOC_PLUGINS_PATH=/nonexistent OMPI_MCA_mpi_yield_when_idle=0
export OMPI_MCA_btl_tcp_eager_limit=300000 OMPI_MCA_btl_tcp_max_send_size=300000
# docs/examples.md gives the reason.
export SLURM_PMIX_FENCE=ring

# Slurm 22.05 can hang a step whose first fence reaches a node that is still starting its tasks. Where start-up is
# not timed, the program follows these words, so that every node has started by then.
# shellcheck disable=SC2016,SC2034 # for the scripts' shells
once_all_started=(sh -c 'sleep 2; exec "$@"' sh)
