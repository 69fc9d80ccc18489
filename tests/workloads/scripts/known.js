// Usage: known.js MODE SECONDS. The modes are those of known.py, and some of its own.
const fs = require('fs');
const vm = require('vm');
const { Worker, isMainThread } = require('worker_threads');

let sink = 1;

// A pause of the whole machine gets no samples, and so does not count.
class Budget {
  constructor(millis) {
    this.left = millis;
    this.last = performance.now();
  }

  lasts() {
    const now = performance.now();
    this.left -= Math.min(now - this.last, 0.5);
    this.last = now;
    return this.left > 0;
  }
}

class Shop {
  heavy(millis) {
    for (const budget = new Budget(millis); budget.lasts();) {
      let total = sink; for (let i = 0; i < 10000; i++) total = (total * 31 + (total >>> 7)) & 0xffffff; sink = total; // mark: heavy
    }
  }
}

function light(millis) {
  for (const budget = new Budget(millis); budget.lasts();) {
    let total = sink; for (let i = 0; i < 10000; i++) total = (total * 31 + (total >>> 7)) & 0xffffff; sink = total; // mark: light
  }
}

function split() { new Shop().heavy(30); light(10); } // mark: calls heavy

// Small and hot, so that both are inlined. A round takes one root's time, however it is compiled.
const small = {
  heavy(total, rounds) {
    while (rounds-- > 0) total = Math.sqrt(total + 3);
    return total;
  },
  light(total, rounds) {
    while (rounds-- > 0) total = Math.sqrt(total + 3);
    return total;
  },
  // Turns of one length would fall into step with the samples.
  split(rounds) {
    sink = small.light(small.heavy(sink + 0.5, 3 * rounds), rounds) | 0;
  },
};

function descend(depth) { return depth > 1 ? descend(depth - 1) + 1 : split(); }

function* produce() { yield split(); }

function compare() { split(); }

// Many short calls of each kind, so that samples fall where frames are half made, and in the collector.
const steps = [(x) => x + 1, (x) => JSON.parse(`[${x}]`)[0], Math.abs, (x) => `${x}`.replace(/1+/g, '2').length];
function calls(depth) {
  return depth ? [calls(depth - 1), calls(depth - 1)].map(steps[depth % 4]).reduce((a, b) => a + b) : 1;
}

function from_0(made) { made(); }
function from_1(made) { made(); }
function from_2(made) { made(); }

// A function's number is in its name and its file's, gives its line, and chooses its caller.
function churn() {
  for (let number = 100; number < 400; number++) {
    const text = `${'\n'.repeat(number % 7)}(function made_${number}() { let all = []; for (let i = 0; i < 40000; i++) all[i % 999] = { i }; })`;
    [from_0, from_1, from_2][number % 3](vm.runInThisContext(text, { filename: `made_${number}.src` }));
    if (number % 50 === 0) gc();
  }
}

function rest(millis) { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, millis); } // mark: rest
function long_nap() { rest(60); }
function short_nap() { rest(20); }
function hang() { rest(600000); }

const modes = {
  split,
  inlined() { for (let i = 0; i < 3000; i++) small.split(500 + i * i % 997); },
  deep() { descend(500); },
  generator() { return [...produce()]; },
  callback() { globalThis.compare = compare; vm.runInThisContext('compare()'); },
  calls() { calls(12); },
  churn,
  naps() { long_nap(); short_nap(); },
  hang,
};

function main(mode, seconds) {
  const until = performance.now() + seconds * 1000;
  for (let round = 0; performance.now() < until; round++) {
    if (round === (/hang|churn/.test(mode) ? 0 : 8)) fs.writeFileSync('/run/box/ready', '');
    modes[mode]();
  }
}

if (!isMainThread) main('split', 600);
else if (process.argv[2] === 'threads') new Worker(__filename);
else main(process.argv[2], process.argv[3]);
