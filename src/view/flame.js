// Zoom and search for flame.c's graph. Names reach the page only through textContent.
'use strict';

const SVG = 'http://www.w3.org/2000/svg';
const HINT = 'Callers are above what they call. Click a box to zoom; Esc resets; / searches.';

const page = document.documentElement;
const [boxes, notes, nodeData, labelData] =
	['boxes', 'notes', 'nodes', 'labels'].map(id => document.getElementById(id));
const { unit, rowHeight, maxBoxes, finestParts, coarsestParts } =
	JSON.parse(nodeData.dataset.settings);
const notesHeight = page.height.baseVal.value - notes.getAttribute('y');

const labels = linesOf(labelData).map(line => {
	const [classes, text] = line.split('\t');

	return { classes, text };
});
const nodes = readNodes();
const [all] = nodes;
const nodeOfBox = new WeakMap();
// How many nodes before each index match the search.
const matchesBefore = new Uint32Array(nodes.length + 1);
let focused = all;

function linesOf(element) {
	return element.textContent.split('\n').slice(0, -1);
}

// Each line is "DEPTH LABEL TOTAL", and in a comparison "BEFORE AFTER" too. A node's descendants
// follow it, up to the index `end`.
function readNodes() {
	const path = [];
	const list = linesOf(nodeData).map((line, index) => {
		const fields = line.split(' ');
		const depth = Number(fields[0]), label = Number(fields[1]), total = Number(fields[2]);
		const parent = path[depth - 1];
		const start = parent ? parent.start + parent.total - parent.self : 0;

		if (parent)
			parent.self -= total;
		return path[depth] = {
			index, end: index + 1, parent, depth, label: labels[label], start, total, self: total,
			sides: fields.length > 3 ? fields.slice(3).map(Number) : null,
		};
	});

	for (const node of list.slice(1).reverse())
		node.parent.end = Math.max(node.parent.end, node.end);
	return list;
}

function add(parent, name, attributes = {}, text = '', namespace = SVG) {
	const element = document.createElementNS(namespace, name);

	for (const [key, value] of Object.entries(attributes))
		element.setAttribute(key, value);
	element.textContent = text;
	return parent.appendChild(element);
}

function formatWeight(weight) {
	if (unit === 'samples')
		return `${weight.toLocaleString('en-US')} sample${weight === 1 ? '' : 's'}`;

	const units = ['ns', 'µs', 'ms', 's'];

	for (; weight >= 999.5 && units.length > 1; weight /= 1000)
		units.shift();
	return `${weight.toFixed(units[0] !== 'ns' && weight < 99.95 ? 1 : 0)} ${units[0]}`;
}

// Never rounds to 0% or 100% what is not.
function formatPercent(part, whole) {
	const percent = 100 * part / whole;

	if (part && percent < 0.1)
		return '<0.1%';
	return `${(part < whole ? Math.min(percent, 99.9) : percent).toFixed(1)}%`;
}

function classesOf({ label, sides }) {
	if (!sides)
		return label.classes;

	const change = (sides[1] - sides[0]) / Math.max(...sides, 1);
	const step = [0.05, 0.2, 0.5].filter(least => Math.abs(change) >= least).length;

	return (change < 0 && step ? 'less' : 'more') + step;
}

function describe(node) {
	if (node.sides)
		return `${formatWeight(node.sides[0])} before, ${formatWeight(node.sides[1])} after`;

	const self = node.self ? `; ${formatWeight(node.self)} in itself` : '';

	return `${formatWeight(node.total)}, ${formatPercent(node.total, all.total)} of all${self}`;
}

function hasMatch(from, to) {
	return matchesBefore[to] > matchesBefore[from];
}

// Stands for a node and its later siblings, which are no wider.
function narrowRest(node) {
	const { parent } = node;

	return {
		...node,
		end: parent.end,
		label: { classes: 'narrow', text: 'too narrow to draw' },
		total: parent.start + parent.total - parent.self - node.start,
		self: 0,
		sides: null,
		isRest: true,
	};
}

function nodesFrom(narrowest) {
	const shown = [];

	for (let index = focused.index; index < focused.end;) {
		const node = nodes[index].total >= narrowest ? nodes[index] : narrowRest(nodes[index]);

		if (node.total >= narrowest)
			shown.push(node);
		index = node.isRest ? node.end : index + 1;
	}
	return shown;
}

function nodesToDraw() {
	for (let parts = finestParts; ; parts /= 2) {
		const shown = nodesFrom(focused.total / parts);

		if (shown.length <= maxBoxes || parts <= coarsestParts)
			return shown;
	}
}

function drawBox(parent, node) {
	const isCaller = node.depth < focused.depth;
	const width = isCaller ? 100 : 100 * node.total / focused.total;
	const box = add(parent, 'svg', {
		class: classesOf(node),
		x: `${isCaller ? 0 : 100 * (node.start - focused.start) / focused.total}%`,
		y: node.depth * rowHeight,
		width: `${width}%`,
		height: rowHeight,
	});

	box.classList.toggle('caller', isCaller);
	add(box, 'title', {}, `${node.label.text}\n${describe(node)}`);
	add(box, 'rect', { width: '100%', height: '100%' });
	if (width > 2)
		add(box, 'text', { x: 4, y: 13 }, node.label.text);
	nodeOfBox.set(box, node);
}

function zoom(node) {
	const drawn = document.createDocumentFragment();
	let rows = 0;

	focused = node;
	for (let caller = node.parent; caller; caller = caller.parent)
		drawBox(drawn, caller);
	for (const shown of nodesToDraw()) {
		drawBox(drawn, shown);
		rows = Math.max(rows, shown.depth + 1);
	}
	boxes.replaceChildren(drawn);

	const bottom = boxes.y.baseVal.value + (rows + 0.5) * rowHeight;

	notes.setAttribute('y', bottom);
	page.setAttribute('height', bottom + notesHeight);
	showMatches();
}

// Names are full of brackets and stars, so only /this/ is a regular expression.
function testFor(query) {
	const [, pattern] = query.match(/^\/(.+)\/$/) ?? [];

	if (!pattern)
		return text => query !== '' && text.toLowerCase().includes(query.toLowerCase());

	const expression = new RegExp(pattern);

	return text => expression.test(text);
}

// A stack counts once, however many of its frames match, and whether or not they are drawn.
function matchedWeight(root) {
	let weight = 0;

	for (let caller = root.parent; caller; caller = caller.parent)
		if (hasMatch(caller.index, caller.index + 1))
			return root.total;
	for (let index = root.index; index < root.end; index++) {
		if (hasMatch(index, index + 1)) {
			weight += nodes[index].total;
			index = nodes[index].end - 1;
		}
	}
	return weight;
}

function showMatches() {
	const share = root => formatPercent(matchedWeight(root), root.total);

	for (const box of boxes.children) {
		const node = nodeOfBox.get(box);

		box.classList.toggle('match', hasMatch(node.index, node.isRest ? node.end : node.index + 1));
	}
	if (!input.value)
		matched.textContent = '';
	else if (!input.validity.valid)
		matched.textContent = input.validationMessage;
	else
		matched.textContent = `Matched: ${share(all)} of all` +
			(focused === all ? '' : `, ${share(focused)} of this zoom`);
}

function search() {
	let matching = new Set();

	try {
		const test = testFor(input.value);

		matching = new Set(labels.filter(label => test(label.text)));
		input.setCustomValidity('');
	} catch {
		input.setCustomValidity('Not a regular expression');
	}
	for (const node of nodes)
		matchesBefore[node.index + 1] =
			matchesBefore[node.index] + (node !== all && matching.has(node.label));
	showMatches();
}

const statusLine = add(page, 'text', { id: 'status', x: '1%', y: 71 }, HINT);
const matched = add(page, 'text', { id: 'matched', x: '99%', y: 48 });
const input = add(add(page, 'foreignObject', { x: '74%', y: 6, width: '25%', height: 28 }), 'input',
	{ id: 'search', type: 'search', placeholder: 'Search for text, or /a regular expression/' },
	'', 'http://www.w3.org/1999/xhtml');

input.addEventListener('input', search);
boxes.addEventListener('click', event => {
	const node = nodeOfBox.get(event.target.parentNode);

	if (node)
		zoom(node.isRest ? node.parent : node);
});
page.addEventListener('mouseover', event => {
	const node = nodeOfBox.get(event.target.parentNode);

	statusLine.textContent = node ? `${describe(node)}: ${node.label.text}` : HINT;
});
window.addEventListener('keydown', event => {
	const wantsSearch = event.ctrlKey || event.metaKey ? event.key === 'f' : event.key === '/';

	if (event.key === 'Escape') {
		input.value = '';
		search();
		zoom(all);
	} else if (wantsSearch && event.target !== input) {
		event.preventDefault();
		input.focus();
	}
});

page.setAttribute('width', '100%');
zoom(all);
