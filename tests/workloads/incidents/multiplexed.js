// multiplexed.js serve BACKEND: an HTTP/2 server on port 8080 that calls the backend for each request.
// multiplexed.js load: sends it a request every 30 ms, all on one connection.
const http = require('http');
const http2 = require('http2');

const [kind, backend] = process.argv.slice(2);
const sayReady = () => require('fs').writeFileSync('/run/box/ready', '');

if (kind === 'serve') {
	http2.createServer((request, response) =>
		http.get({host: '127.0.0.1', port: backend}, reply => reply.resume().on('end', () => response.end('ok'))))
		.listen(8080, sayReady);
} else {
	const connection = http2.connect('http://127.0.0.1:8080');

	setInterval(() => connection.request({':path': '/'}).resume(), 30);
	setTimeout(sayReady, 500);
}
