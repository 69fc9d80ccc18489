// Bars for each slice of time. Dragging over them chooses the slices that the rest of the page shows.

const PARTS = ['running', 'runqueue', 'throttled', 'disk', 'lock', 'network', 'memory', 'stalled'];

class Timeline {
	// `onChoice` gets the first and the last slice.
	constructor(parent, slices, target, onChoice) {
		const card = add(parent, 'section', 'timeline');
		const head = add(card, 'header');

		Object.assign(this, { slices, target, onChoice, from: slices[0].from });
		this.length = Math.max(slices.at(-1).to - this.from, 1);
		add(head, 'h2', '', 'Timeline');
		this.chosen = add(head, 'span', 'total');
		this.reset = add(head, 'button', '', 'Show all');
		this.reset.onclick = () => this.choose(0, slices.length - 1);
		this.plot = add(card, 'div', 'plot');
		this.addChart("Its threads' time", PARTS, (point, part) => point.parts[part], true, time => `${formatTime(time)} a second`);
		this.addChart('Requests', ['requests'], point => point.requests, true, count => `${formatCount(count)} a second`);
		this.addChart('p99 of requests', ['latency'], point => point.p99, false, formatTime);
		this.addChart('System calls', ['requests'], point => point.calls, true, count => `${formatCount(count)} a second`);
		this.addMarks();
		this.shades = [add(this.plot, 'div', 'shade'), add(this.plot, 'div', 'shade')];
		this.addAxis(card);
		this.followPointer();
	}

	place(element, from, to) {
		element.style.left = `${100 * (from - this.from) / this.length}%`;
		element.style.width = `${100 * (to - from) / this.length}%`;
		return element;
	}

	addChart(title, kinds, valueOf, isRate, format) {
		const { slices } = this;
		// The stub at a recording's end would make much of one event.
		const seconds = ({ from, to }) => Math.max(to - from, (slices[0].to - slices[0].from) / 4, 1) / 1000;
		const columns = this.target.points.map(point => ({
			slice: slices[point.slice],
			values: kinds.map(kind => valueOf(point, kind) / (isRate ? seconds(slices[point.slice]) : 1)),
		}));
		const peak = Math.max(...columns.map(({ values }) => sum(values)));

		if (!(peak > 0))
			return;
		add(this.plot, 'p', 'label', `${title}, up to ${format(peak)}`);

		const chart = add(this.plot, 'div', kinds.length > 1 ? 'chart tall' : 'chart');

		for (const { slice, values } of columns) {
			const column = this.place(add(chart, 'div', 'column'), slice.from, slice.to);

			column.title = `${clockOf(slice.fromText)}: ${format(sum(values))}`;
			values.forEach((value, index) => {
				if (value)
					add(column, 'div', kinds[index]).style.height = `${100 * value / peak}%`;
			});
		}
	}

	addMarks() {
		const { slices, target } = this;
		const row = add(this.plot, 'div', 'marks');
		const mark = (kind, text, title, from, to) => {
			this.place(add(row, 'div', `mark ${kind}`, text), from, to).title = title;
		};

		slices.slice(1).forEach(({ from }, before) => {
			if (from > slices[before].to)
				mark('gap', 'gap', 'Nothing was recorded', slices[before].to, from);
		});
		for (const [from, to] of target.spikes)
			mark('spike', 'spike', 'A spike', from, to);
		for (const { slice, kills, restarts } of target.points) {
			const words = [kills && 'OOM kill', restarts && 'restart'].filter(Boolean).join(', ');

			if (words)
				mark('event', words, words, slices[slice].from, slices[slice].to);
		}
	}

	addAxis(card) {
		const axis = add(card, 'div', 'axis');
		const middle = this.slices[this.sliceAt(0.5)];

		add(axis, 'span', '', clockOf(this.slices[0].fromText));
		if (Math.abs((middle.from - this.from) / this.length - 0.5) < 0.2)
			add(axis, 'span', 'tick', clockOf(middle.fromText)).style.left = `${100 * (middle.from - this.from) / this.length}%`;
		add(axis, 'span', '', clockOf(this.slices.at(-1).toText));
	}

	sliceAt(share) {
		const index = this.slices.findIndex(({ to }) => to > this.from + share * this.length);

		return index < 0 ? this.slices.length - 1 : index;
	}

	followPointer() {
		const sliceUnder = ({ clientX }) => {
			const { left, width } = this.plot.getBoundingClientRect();

			return this.sliceAt((clientX - left) / width);
		};
		const ends = event => [this.anchor, sliceUnder(event)].sort((a, b) => a - b);
		const move = event => this.shade(...ends(event));

		this.plot.addEventListener('pointerdown', event => {
			this.anchor = sliceUnder(event);
			move(event);
			window.addEventListener('pointermove', move);
			window.onpointerup = window.onpointercancel = end => {
				window.removeEventListener('pointermove', move);
				window.onpointerup = window.onpointercancel = null;
				this.choose(...(end.type === 'pointerup' ? ends(end) : this.choice));
			};
		});
	}

	shade(first, last) {
		const { slices } = this;
		const isAll = last - first + 1 === slices.length;

		this.place(this.shades[0], this.from, slices[first].from);
		this.place(this.shades[1], slices[last].to, this.from + this.length);
		this.reset.hidden = isAll;
		this.chosen.textContent = isAll ? 'Drag over it to narrow the rest of the page.' :
			`${clockOf(slices[first].fromText)} to ${clockOf(slices[last].toText)}`;
	}

	choose(first, last) {
		this.choice = [first, last];
		this.shade(first, last);
		this.onChoice(first, last);
	}
}
