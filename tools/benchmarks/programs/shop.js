// An Express server that prints its port. /timed answers with the best time of a fixed job, in microseconds.
const express = require('express');

function list(count) {
  const items = [];
  for (let i = 0; i < count; i++) items.push({ name: `item-${(i * 7919) % 1000}`, price: i % 100 });
  return items.sort(function byName(left, right) { return left.name < right.name ? -1 : 1; });
}

function timeJob() {
  const start = performance.now();
  for (let i = 0; i < 400; i++) list(100);
  return Math.round((performance.now() - start) * 1000);
}

const app = express();
app.get('/timed', (request, response) => response.json(Math.min(...Array.from({ length: 100 }, timeJob))));
app.get('/', function answer(request, response) { response.json(list(100)); });
const server = app.listen(0, '127.0.0.1', () => console.log(String(server.address().port)));
// Only then does --cpu-prof write its file.
process.on('SIGTERM', () => process.exit());
