// A flame graph over some of its columns, which are slices of time or the two sides of a diff.

const ROW_HEIGHT = 18;
const FLAME_HINT = 'Callers are above what they call. Click a box to zoom, and the top one to go back.';

class Flame {
	constructor(parent, data, isDiff) {
		const card = add(parent, 'section', 'flame');
		const head = add(card, 'header');

		Object.assign(this, { data, isDiff });
		this.nodes = [{ kind: 'group', text: 'all', children: [], depth: 0 }];
		for (let at = 0; at < data.nodes.length; at += 2) {
			const caller = this.nodes[data.nodes[at]];
			const [kind, text] = data.labels[data.nodes[at + 1]];

			this.nodes.push({ kind, text, caller, children: [], depth: caller.depth + 1 });
			caller.children.push(this.nodes.at(-1));
		}
		this.focused = this.nodes[0];
		add(head, 'h2', '', data.title);
		this.total = add(head, 'span', 'total');
		this.search = Object.assign(add(head, 'input'), { type: 'search', placeholder: 'Search' });
		this.search.setAttribute('aria-label', `Search ${data.title}`);
		this.search.addEventListener('input', () => this.draw());
		this.status = add(card, 'p', 'status', FLAME_HINT);
		this.boxes = add(card, 'div', 'boxes');
	}

	// In a diff, a stack is as wide as on the side that has more of it.
	weigh(first = 0, last = Infinity) {
		const { weights } = this.data;

		for (const node of this.nodes)
			node.sides = [0, 0];
		for (let at = 0; at < weights.length; at += 3)
			if (weights[at + 1] >= first && weights[at + 1] <= last)
				this.nodes[weights[at]].sides[this.isDiff ? weights[at + 1] : 0] += weights[at + 2];
		for (const node of this.nodes)
			node.total = Math.max(...node.sides);
		for (const node of this.nodes.slice(1).reverse()) {
			node.caller.total += node.total;
			node.caller.sides = node.caller.sides.map((weight, side) => weight + node.sides[side]);
		}
		if (!this.focused.total)
			this.focused = this.nodes[0];
		this.draw();
	}

	format(weight) {
		if (this.data.unit === 'samples')
			return `${formatCount(weight)} sample${weight === 1 ? '' : 's'}`;
		return formatTime(this.data.unit === 'us' ? weight * 1000 : weight);
	}

	describe({ sides, total }) {
		if (this.isDiff)
			return `${this.format(sides[0])} before, ${this.format(sides[1])} after`;
		return `${this.format(total)}, ${formatPercent(total, this.nodes[0].total)}`;
	}

	colourOf({ kind, sides }) {
		const change = (sides[1] - sides[0]) / Math.max(...sides, 1);
		const step = [0.05, 0.2, 0.5].filter(least => Math.abs(change) >= least).length;

		return this.isDiff ? (change < 0 && step ? 'less' : 'more') + step : kind;
	}

	// A stack counts once, however many of its frames match.
	match() {
		const query = this.search.value.toLowerCase();
		let weight = 0;

		for (const node of this.nodes.slice(1)) {
			node.matches = query !== '' && node.text.toLowerCase().includes(query);
			node.isInMatch = node.matches || node.caller.isInMatch;
			weight += node.matches && !node.caller.isInMatch ? node.total : 0;
		}
		return query && this.nodes[0].total ? `; ${formatPercent(weight, this.nodes[0].total)} matched` : '';
	}

	addBox(parent, node, start, width) {
		const box = add(parent, 'div', `box ${this.colourOf(node)}`, node.text);

		box.classList.toggle('match', Boolean(node.matches));
		box.classList.toggle('caller', node.depth < this.focused.depth);
		box.title = `${node.text}\n${this.describe(node)}`;
		Object.assign(box.style, { left: `${start * 100}%`, width: `${width * 100}%`, top: `${node.depth * ROW_HEIGHT}px` });
		box.onmouseover = () => { this.status.textContent = `${this.describe(node)}: ${node.text}`; };
		box.onclick = () => {
			this.focused = node;
			this.draw();
		};
	}

	draw() {
		const { focused, nodes: [all] } = this;
		const drawn = document.createDocumentFragment();
		const pending = focused.total ? [[focused, 0]] : [];
		let rows = 0;

		this.total.textContent = (this.isDiff ? this.describe(all) : this.format(all.total)) + this.match();
		for (let caller = focused.caller; caller; caller = caller.caller)
			this.addBox(drawn, caller, 0, 1);
		while (pending.length) {
			let [node, start] = pending.pop();
			let narrow = 0;

			this.addBox(drawn, node, start, node.total / focused.total);
			rows = Math.max(rows, node.depth + 1);
			for (const child of [...node.children].sort((a, b) => b.total - a.total)) {
				if (child.total * 1000 < focused.total) {
					narrow += child.total / focused.total;
					continue;
				}
				pending.push([child, start]);
				start += child.total / focused.total;
			}
			// Left blank, their time would look like the caller's own.
			if (narrow * 1000 >= 1) {
				Object.assign(add(drawn, 'div', 'box narrow', 'too narrow to draw').style,
					{ left: `${start * 100}%`, width: `${narrow * 100}%`, top: `${(node.depth + 1) * ROW_HEIGHT}px` });
				rows = Math.max(rows, node.depth + 2);
			}
		}
		this.boxes.replaceChildren(drawn);
		this.boxes.style.height = `${rows * ROW_HEIGHT}px`;
	}
}
