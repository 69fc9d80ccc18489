# Words for claims about ctbpf's JSON. A comparison gives true, or text that says what is wrong.

def judged(holds; $wanted): if holds then true else "got \(tojson), wanted \($wanted)" end;

def is($wanted): judged(. == $wanted; $wanted | tojson);

def at_least($low): judged(type == "number" and . >= $low; "\($low) or more");

def between($low; $high): judged(type == "number" and . >= $low and . <= $high; "\($low)..\($high)");

def near($wanted; $percent): between($wanted * (1 - $percent / 100); $wanted * (1 + $percent / 100));

# Time that a hypervisor steals may or may not be sampled.
def samples_of($report; $hz; $percent):
	between($report.cpu_ns * $hz / 1e9 * (1 - $percent / 100); ($report.cpu_ns + $report.stolen_ns) * $hz / 1e9 * (1 + $percent / 100));

def sum(numbers): reduce numbers as $number (0; . + $number);

def exactly_one($what; values):
	[values] | if length == 1 then .[0] else error("found \(length) of \($what), wanted one") end;

# jq 1.6's indices() also finds a run that the array's end has cut short.
def has_run($run): . as $all | any(indices($run[0])[]; $all[.:. + ($run | length)] == $run);

def target: exactly_one("targets"; .targets[]);

def target($name): exactly_one("target \($name)"; .targets[] | select(.name == $name));

def names: [.targets[].name] | sort;

def lost: sum(.lost[]);

# See disk_will_be_busy.
def loses_nothing:
	(.lost | del(.probe_skipped) | is({})),
	({probe_skipped: (.lost.probe_skipped // 0)} | judged(.probe_skipped <= (env.SKIPS_ALLOWED // 0 | tonumber); "fewer"));

def check($name): exactly_one("check \($name)"; .checks[] | select(.name == $name));

# These take a target.

def call($name): exactly_one("call \($name)"; .syscalls[] | select(.name == $name));

def calls($name): sum(.syscalls[] | select(.name == $name) | .count);

def call_names: [.syscalls[].name] | sort;

def io($op): exactly_one("\($op) on \(env.DISK_NAME)"; .io[] | select(.device == env.DISK_NAME and .op == $op));

def advises($pattern): .advice | judged(any(test($pattern)); $pattern);

def samples(condition): sum(.stacks[] | select(condition) | .count);

def share(condition): samples(condition) / .samples;

def blocked(condition): sum(.stacks[] | select(condition) | .total_ns);

def behind($name): sum(.delayed_by[] | select(.name == $name) | .total_ns);

def listener: exactly_one("listeners"; .served[]);

def peer: exactly_one("peers"; .peers[]);

def query($name): exactly_one("query \($name)"; .dns[] | select(.name == $name));

# These take a listener, a peer or a query.

def times_agree_with($own):
	("p50_ns", "p99_ns") as $key
	| $own[$key] as [$least, $most]
	| .[$key] | between($least - ([0.07 * $least, 1e5] | max); $most + ([0.07 * $most, 1e5] | max));

def agrees_with($own):
	([.count, .bytes_sent, .bytes_received, .open, .lower_bound]
		| is([$own.count, $own.bytes_sent, $own.bytes_received, 0, false])),
	times_agree_with($own);

# These take a stack.

def passes($name): any(.frames[]; .name == $name);

def ends_in($names): [.frames[].name][-($names | length):] == $names;

def user_names: [.frames[] | select(.kind != "kernel") | .name];

# Whether these names follow each other, with nothing between them.
def has_chain($names): user_names | has_run($names);

# Nothing if the claim gives true and nothing else; so a claim about no values fails.
def verdict($text; claim):
	[try claim catch .]
	| select(length == 0 or any(. != true))
	| "failed: \($text)\n        \(map(select(. != true) | tostring) | unique[:5] | join("; "))";

# Whether it has all that `$old` has. Keys may have been added since, and sentences reworded.
def holds($old):
	. as $new
	| [$old | paths(type != "object" and type != "array")
		| select(any(.[]; IN("advice", "summary", "next", "caveat")) | not)]
	| judged(length > 9; "a whole result"),
		(.[] as $path | $new | getpath($path) | judged(. == ($old | getpath($path)); "at \($path): \($old | getpath($path))"));
