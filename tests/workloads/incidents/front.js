// front.js KIND PORT BACKEND...: a server that calls each backend for each request.
const http = require('http');

const [kind, port, ...backends] = process.argv.slice(2);
const agent = new http.Agent({keepAlive: true});
let count = 0;

function call(backend) {
	return new Promise(done =>
		http.get({host: '127.0.0.1', port: backend, agent}, reply => reply.resume().on('end', done)));
}

function compute(milliseconds) {
	for (const end = Date.now() + milliseconds; Date.now() < end;)
		;
}

http.createServer(async (request, response) => {
	const calls = kind === 'in-turn' ? [] : backends.map(call);

	// The replies come meanwhile, and lie unread.
	if (kind === 'blocking' && ++count % 10 === 0)
		await new Promise(done => setImmediate(() => done(compute(300))));
	await Promise.all(calls);
	for (const backend of kind === 'in-turn' ? backends : [])
		await call(backend);
	response.end('ok');
}).listen(port, () => require('fs').writeFileSync('/run/box/ready', ''));
