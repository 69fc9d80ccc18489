# Words for claims about the script frames of tests/workloads/scripts/known.*.
include "result";

# These take a stack.

def script: [.frames[] | select(.kind == "script")];

# Without the class, and what a version adds to the name of an inner function.
def plain_name: .name // "" | sub("^.*(#|::|\\.)"; "");

def functions: script | map(plain_name);

def runs($function): functions | index($function) != null;

def frame_of($function): first(script[] | select(plain_name == $function));

def calls_in_turn($wanted): functions | has_run($wanted);

def unique_in_turn: reduce .[] as $item ([]; if last == $item then . else . + [$item] end);

# These take a target.

def in_script: .stacks |= map(select(runs("main") or runs("split"))) | .samples = samples(true);

def is_whole_and_named:
	(share(.complete or (env.HAS_TINY_JIT_CODE and ([.frames[].kind] - ["script", "kernel"] == ["jit"]))) | at_least(0.99)),
	(share(.complete) | at_least(0.95)),
	(share(all(script[]; .name)) | at_least(0.99));

def splits_rightly:
	(samples(runs("split")) | at_least(env.LEAST_SAMPLES // "300" | tonumber)),
	(samples(runs("heavy")) / samples(runs("heavy") or runs("light")) | between(0.72; 0.78));

def share_at($function; $line): samples(frame_of($function).line == $line) / samples(runs($function));

# A made function's number must agree with its file, its line and its caller.
def has_right_churn:
	[.stacks[] | {count, caller: first(functions[] | select(startswith("from_"))), frame: (script[] | select(.file // "" | test("made_")))}
		| (.frame.file | capture("made_(?<number>[0-9]+)").number | tonumber) as $number
		| select((.frame.name | test("made_[0-9]+") and (test("made_\($number)") | not))
			or .caller != "from_\($number % 3)" or (.frame.line | . != null and . != $number % 7 + 1 and (. != 1 or env.LANGUAGE == "ruby")))]
	| is([]);

# Of the frames that text would show of the program.
def named_share:
	def shown: .frames[] | select(.kind != "kernel" and (.dispatch | not));
	sum(.stacks[] | .count * ([shown | select(.name)] | length)) / sum(.stacks[] | .count * ([shown] | length));
