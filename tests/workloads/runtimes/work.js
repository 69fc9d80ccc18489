// Recurses, parses, searches and hashes for the given seconds of CPU time.
const crypto = require('crypto');

function fibonacci(n) {
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

while (process.cpuUsage().user < process.argv[2] * 1e6) {
	fibonacci(24);
	const text = JSON.stringify(Array.from({ length: 2000 }, (_, id) => ({ id, name: `${id}` })));
	JSON.parse(text);
	text.match(/\d+/g).sort();
	crypto.createHash('sha256').update(text).digest();
}
