# What each view must show of the workload `team`, however its threads are grouped.
include "result";

# The threads of `$all` that a target is made of.
def members($all; $by):
	. as $target
	| $all
	| map(select(
		if $by == "thread" then .tid == $target.tid
		elif $by == "process" then .pid == $target.pid
		elif $by == "cgroupns" then .cgroupns == $target.name
		else .container == $target.name end));

# Takes a target. `$units`, `$cpu_ns` and `$switches` are what its threads did.
def shows($view; $units; $cpu_ns; $switches):
	if $view == "syscall-latency" then calls("getsid") | is(25 * $units)
	elif $view == "offcpu" then samples(passes("rest")) | is(2 * $units)
	elif $view == "block-latency" then io("write").count | is(2 * $units)
	elif $view == "net-latency" then [sum(.served[].count), sum(.peers[].count), sum(.peers[].bytes_sent)] | is([$units, $units, $units])
	elif $view == "stat" then .counters."page-faults" | between(50 * $units; 50 * $units + 40)
	elif $view == "runq-latency" then .wait.count | between($switches; $switches + 25)
	elif $view == "why" then .time_ns.running | between(0.9 * $cpu_ns; 1.1 * $cpu_ns + 5e6)
	elif $view == "profile" then samples(passes("compute")) | between(4 * $units; 16 * $units)
	else error("no such view") end;

def is_split_rightly($all; $view; $by):
	(.lost | is({})),
	([.targets[] | members($all; $by)[].tid] | sort | is($all | map(.tid) | sort)),
	(.targets[] | members($all; $by) as $own | select($own != [])
		| shows($view; sum($own[].units); sum($own[].cpu_ns); sum($own[].switches)));
