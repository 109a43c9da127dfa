// SPDX-License-Identifier: GPL-2.0-or-later
// Stands in for the header that Slurm's own configure writes. No record that the plugin reads depends on it,
// and the plugin checks their sizes before it trusts them.
