# Two sites that take turns in the nodes' order, and what crosses the link between them.
# shellcheck disable=SC2016 # the nodes expand their own variables

load helpers
load libdwm

# sites_up OPTION...
sites_up() {
	cluster_up --dwm-conf 'NodeName=n[1-6] Speed=1' --site n2,n4,n6 --site-rate 100 --node-rate 800 "$@" n{1..6}:max
	build_programs work
	head -c 30000000 /dev/urandom >data
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
	rm -f hurry trace.*
}

crossed_bytes() {
	admin sh -c 'cd /sys/class/net/down.1/statistics && echo $(($(cat rx_bytes) + $(cat tx_bytes)))'
}

# assert_crosses_once COMMAND...: for 30 MB, with the frames' headers and any measuring.
assert_crosses_once() {
	local before crossed
	before=$(crossed_bytes)
	"$@"
	crossed=$(($(crossed_bytes) - before))
	((crossed > 30000000 && crossed < 50000000)) || fail "$crossed bytes crossed"
}

# The brokers' connections from site 1 to the rest. Those of site 1 have the odd addresses from 3.
crossing_links() {
	for node in n2 n4 n6; do
		on --root "$node" ss -Htnp state established
	done | awk '/dwm-broker/ && $4 !~ /10\.77\.0\.[357]\]?:/' | wc -l
}

# assert_tree_crosses_once OPTION...: of a loop.
assert_tree_crosses_once() {
	spawn in timeout -k 5 60 srun --dwm-report=none -N6 ./work loop n=100000 sleep_us=5000 trace=1 "$@" >out
	wait_until 30 test -e trace.5
	wait_until 30 eval '[ "$(crossing_links)" = 1 ]'
	touch hurry
	wait $!
	assert_equal "$(<out)" 'whole: 100000 items'
}
