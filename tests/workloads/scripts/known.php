<?php
// Usage: known.php MODE SECONDS, or ?mode=MODE under php-fpm. See known.py.
function cpu_time()
{
    $usage = getrusage();
    return $usage["ru_utime.tv_sec"] + $usage["ru_stime.tv_sec"] + ($usage["ru_utime.tv_usec"] + $usage["ru_stime.tv_usec"]) / 1e6;
}

function lasts(&$left, &$last)
{
    $now = cpu_time();
    [$left, $last] = [$left - min($now - $last, 0.003), $now];
    return $left > 0;
}

class Shop
{
    function heavy($seconds)
    {
        for ($total = 0, $last = cpu_time(); lasts($seconds, $last);) {
            for ($i = 0; $i < 50000; $i++) $total += $i * $i % 7; // mark: heavy
        }
        return $total;
    }
}

function light($seconds)
{
    for ($total = 0, $last = cpu_time(); lasts($seconds, $last);) {
        for ($i = 0; $i < 50000; $i++) $total += $i * $i % 7; // mark: light
    }
    return $total;
}

function split()
{
    (new Shop())->heavy(0.03); // mark: calls heavy
    light(0.01);
}

function descend($depth) { $depth > 1 ? descend($depth - 1) : split(); }
function deep() { descend(500); }
function produce() { yield split(); }
function generator() { foreach (produce() as $item); }
function handle() { split(); }
function coroutine() { (new Fiber("handle"))->start(); }
function compare($left, $right) { split(); return 0; }
function callback() { $pair = [1, 2]; usort($pair, "compare"); }

function from_0($file) { include $file; }
function from_1($file) { include $file; }
function from_2($file) { include $file; }

// PHP never frees a function, but it frees the code of an included file.
function churn()
{
    for ($number = 100; $number < 400; $number++) {
        $file = "/tmp/made_$number.src";
        file_put_contents($file, "<?php " . str_repeat("\n", $number % 7) . 'for ($i = 0; $i < 30000; $i++);');
        ("from_" . $number % 3)($file);
    }
}

function rest($seconds)
{
    usleep((int)($seconds * 1e6)); // mark: rest
}

function long_nap() { rest(0.06); }
function short_nap() { rest(0.02); }
function naps() { long_nap(); short_nap(); }
function hang() { rest(600); }

function main($mode, $seconds)
{
    touch("/run/box/ready");
    for ($limit = microtime(true) + $seconds; microtime(true) < $limit;) {
        $mode();
    }
}

main($argv[1] ?? $_GET["mode"], $argv[2] ?? 0.1);
