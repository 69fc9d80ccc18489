// Keeps about 40 MB of objects, and replaces them bit by bit.
const cache = new Array(600000);
let next = 0;

function refresh() {
  for (let i = 0; i < 3000; i++) cache[next++ % cache.length] = { id: next, tags: [next] };
}

while (next < cache.length) refresh();
setInterval(refresh, 10);
setTimeout(() => require("fs").writeFileSync("/run/box/ready", ""), 500);
