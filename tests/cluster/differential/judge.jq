# SPDX-License-Identifier: GPL-2.0-or-later
# Prints what DWM lost against stock cons_tres, or nothing. $stock, $unequal and $equal hold replay's answers.

def has_trait($name): $traits | split(" ") | index($name) != null;
def options: .request | split(" ") | map(ltrimstr("--") | split("=") | {(.[0]): (.[1] // true)}) | add;
def number($default): if . then tonumber else $default end;
def names: map(.name);
def count(condition): map(select(condition)) | length;
def fault($text; condition): if condition then $text else empty end;

($nodes | INDEX(.name)) as $node |

# The nodes of an answer, with what is known of each.
def got: [.nodes[]? | $node[.name] + .];

# The nodes of a plan, from a hostlist such as n[1-3,7].
def planned:
    [.plan.nodes // "" | ltrimstr("n") | ltrimstr("[") | rtrimstr("]") | split(",")[] | split("-") | map(tonumber)
     | $node["n\(range(.[0]; .[-1] + 1))"]];

def gpu_count: .gres | (capture("^gpu[^0-9]*(?<n>[0-9]+)").n | tonumber) // 0;
# An option's value is a count, or a type and a count. A node's GPUs have the type that is its feature.
def wanted_gpus: if . then split(":")[-1] | tonumber else 0 end;
def gpus_for($value): if [($value // "" | split(":")[:-1])[]] - [.feature] == [] then gpu_count else 0 end;
def memory_mib:
    .tres | capture("mem=(?<n>[0-9.]+)(?<unit>[MG])") | (.n | tonumber) * if .unit == "G" then 1024 else 1 end;
def leaves: map(.leaf) | unique | length;
def mean_speed: (map(.speed) | add) / length;
def least_speed: map(.speed) | min;

# What the request asked for and the answer lacks.
def shortfalls:
    options as $asked | got as $got | ($got | length) as $count
    | ($asked.nodes // "1-99" | split("-") | map(tonumber)) as $range
    | ($asked["cpus-per-task"] | number(1)) as $per_task
    | ($asked["ntasks-per-node"] | number(1)) as $per_node
    | ($got | map(.cpus / $per_task | floor)) as $tasks
    | fault("nodes"; $count < $range[0] or $count > $range[-1]),
      fault("CPUs"; ($tasks | add) < ($asked.ntasks | number(1)) or ($tasks | min) < $per_node),
      fault("--mem"; $asked.mem and memory_mib < ($asked.mem | tonumber) * $count),
      fault("--mem=0"; $asked.mem == "0" and memory_mib < ($got | map(.memory) | add)),
      fault("--mem-per-cpu"; memory_mib < ($asked["mem-per-cpu"] | number(0)) * ($asked.ntasks | number(1)) * $per_task),
      fault("--mincpus"; ($got | map(.cpus) | min) < ($asked.mincpus | number(0))),
      (({gpus: 1, "gpus-per-task": ($asked.ntasks | number(1))} | to_entries[]) as {$key, value: $times}
       | fault("--\($key)"; ($got | map(gpus_for($asked[$key])) | add) < ($asked[$key] | wanted_gpus) * $times)),
      (({"gpus-per-node": 1, "gpus-per-socket": ($asked["sockets-per-node"] | number(1))} | to_entries[])
       as {$key, value: $times}
       | fault("--\($key)"; ($got | map(gpus_for($asked[$key])) | min) < ($asked[$key] | wanted_gpus) * $times)),
      fault("--cpus-per-gpu"; any($got[]; .cpus < gpu_count * ($asked["cpus-per-gpu"] | number(0)))),
      fault("--mem-per-gpu"; memory_mib < ($got | map(gpu_count) | add) * ($asked["mem-per-gpu"] | number(0))),
      fault("--exclusive"; $asked.exclusive and any($got[]; .cpus < 2 * $node[.name].cores * .threads)),
      fault("--nodelist"; ($asked.nodelist // "" | split(",")) - ($got | names) != []),
      fault("--exclude"; ($got | names) - ($asked.exclude // "" | split(",")) != ($got | names)),
      fault("--constraint"; $asked.constraint and any($got[]; .feature | inside($asked.constraint) | not)),
      fault("--constraint=[]"; $asked.constraint == "[red|blue]" and ($got | unique_by(.feature) | length) > 1),
      fault("--contiguous"; $asked.contiguous and $got[-1].number - $got[0].number >= $count),
      fault("--switches"; ($got | leaves) > ($asked.switches | number(99))),
      fault("--reservation"; any($got[]; (.number | IN(5, 6, 7, 8)) != ($asked.reservation == "held"))),
      fault("a later reservation"; $asked.time == "120" and any($got[]; .number | IN(12, 13)));

# The share of each node's CPUs that the jobs before this request hold, where the admin ranks by that.
def loads:
    if has_trait("lln") and (options["spread-job"] | not) then
        . as {$round, $number}
        | [$stock[:$number][] | select(.round == $round and options.stay) | got[]] | group_by(.name)
        | map({(.[0].name): ((map(.cpus) | add) / (2 * $node[.[0].name].cores * .[0].threads))}) | add
    else {} end;

# The admin's order: awake nodes, then a flexible reservation's own, then Weight=, then LLN. Named nodes have no rank.
def last_tier($asked; $loads):
    map(select(.name | IN($asked.nodelist // "" | split(",")[]) | not)
        | [.asleep, $asked.reservation == "flexible" and .number < 23, .weight, $loads[.name] // 0]) | max;

# Fewer of a range are due to a job whose measure they improve: a lock-step program's pace, or the speed of a fixed
# number of tasks. --dwm-comm may also give up nodes for nearness.
def gains_by_fewer($asked; $ours; $theirs):
    def pace: least_speed * if $asked.ntasks and ($asked["gpus-per-node"] | not) then 1
                            elif $asked.exclusive then map(.cpus) | add
                            elif $asked.gpus then 1 else length end;
    ($asked.nodes // "" | contains("-")) and ($asked["spread-job"] | not)
    and ((.policy | contains("dwm-comm"))
         or ((.policy == "even" or (.policy == "fast" and ($asked.ntasks or $asked.gpus)))
             and ($ours | pace) > ($theirs | pace)));

def lost_on_starting($base):
    options as $asked | loads as $loads | got as $ours | ($base | got) as $theirs
    | (([shortfalls] - [$base | shortfalls])[] | "lacks \(.)"),
      fault("has fewer nodes"; ($asked.nodes or $asked["spread-job"]) and ($ours | length) < ($theirs | length)
                               and (gains_by_fewer($asked; $ours; $theirs) | not)),
      fault("spreads its GPUs"; $asked.gpus and ($asked.nodes | not) and ($ours | length) > ($theirs | length)),
      fault("wakes more nodes"; ($ours | count(.asleep)) > ($theirs | count(.asleep))),
      fault("goes further down the admin's order";
            ($ours | last_tier($asked; $loads)) > ($theirs | last_tier($asked; $loads))),
      fault("spans more leaf switches"; ($ours | leaves) > ($theirs | leaves));

def true_plan: select(.nodes) | {start: "now", preempts: (.victims > 0)};

def lost($base):
    fault("starts otherwise"; .refusal != $base.refusal),
    fault("preempts otherwise"; .victims != $base.victims),
    # Stock's plan is sometimes wrong about its own start. DWM's may then be right.
    fault("is planned otherwise"; .plan | del(.nodes) | IN(($base.plan | del(.nodes)), ($base | true_plan)) | not),
    if .nodes and $base.nodes then lost_on_starting($base) else empty end;

def differs($base): fault("differs"; del(.policy) != ($base | del(.policy)));

def summary:
    "\(.refusal // (got | map("\(.name):\(.cpus)") | join(" "))); victims \(.victims); plan \(.plan | map(tostring) | join(" "))";

def complain($nodes_are; faults):
    [faults] as $faults | select($faults != [])
    | "request \(.number), \(.request), on \($nodes_are) nodes under \(.policy): \($faults | join(", "))",
      "    stock: \($stock[.number] | summary)", "    DWM:   \(summary)";

# Agreement proves little unless the list reaches each feature, and DWM does steer.
def gaps:
    ($stock | map(select(.nodes))) as $started
    | fault("the list is short"; ($stock | length) < 200),
      fault("answers are missing"; [$unequal, $equal | length] != [($stock | length) * (5, 1)]),
      fault("hardly any request waits"; ($stock | count(.plan.start == "later")) < 10),
      (("mem", "mem-per-cpu", "gpus", "gpus-per-node", "exclusive", "nodelist", "exclude", "constraint", "contiguous",
        "spread-job", "switches", "reservation", "gpus-per-task", "gpus-per-socket", "cpus-per-gpu", "mem-per-gpu",
        "mincpus") as $option
       | fault("no request with --\($option) starts"; any($started[]; options[$option]) | not)),
      fault("no request preempts"; has_trait("preemption") and all($started[]; .victims == 0)),
      fault("no request wakes a node"; has_trait("sleep") and all($started[] | got[]; .asleep | not)),
      fault("no request spans switches"; has_trait("tree") and all($started[]; got | leaves == 1));

# Under $policy, `merit` must often be higher than stock's, and seldom lower. Each trait leaves less to choose.
# "balanced" gives some of its gain up to larger jobs, so it is held to half as much.
def steers($policy; $what; picked; merit):
    [$unequal[] | select(.policy == $policy) | [., $stock[.number] | picked] | select(all(length > 0))
     | (.[0] | merit) - (.[1] | merit)]
    | count(. > 0) as $better | count(. < 0) as $worse
    | (if $policy == "balanced" then 2 * $better else $better end) as $credit
    | fault("\($policy) \($what) better nodes than stock \($better) times of \(length), and worse ones \($worse) times";
            $credit < length / (4 + 4 * ($traits | split(" ") | length)) or $worse > $credit / 3);

($equal[] | complain("equal"; differs($stock[.number]))),
($unequal[] | complain("unequal"; if .policy == "off" then differs($stock[.number]) else lost($stock[.number]) end)),
gaps,
steers("fast"; "gives"; got; mean_speed),
steers("fast"; "plans"; planned; mean_speed),
steers("balanced"; "gives"; got; least_speed),
steers("even"; "gives"; got; least_speed),
steers("thrifty"; "gives"; got; -mean_speed)
