// Lays the page out, and shows the findings and the histograms of the chosen slices.

const data = JSON.parse(document.getElementById('data').textContent);
const main = document.querySelector('main');

function addLines(parent, className, text) {
	for (const line of text.split('\n').filter(Boolean))
		add(parent, 'p', className, line);
}

function addFinding(parent, { rule, summary, when, stack, remedy, next }) {
	const item = add(parent, 'div', rule === 'nothing' ? 'finding fine' : 'finding');

	if (when)
		add(item, 'p', 'when', when);
	add(item, 'p', 'summary', summary);
	if (stack)
		add(item, 'p', 'stack', `In ${stack}`);
	if (next && rule !== 'nothing')
		add(add(item, 'p', '', remedy ? `Next: ${remedy}, or ` : 'Next: '), 'code', '', next);
}

// The rules do not run in a page. Each slice has been judged by itself.
function findingsOfSlices({ slices }, target, points, first, last) {
	const byRule = new Map();
	const weight = point => sum(Object.values(point.parts));
	const next = target.command && `${target.command} --from ${slices[first].fromText} --to ${slices[last].toText}`;

	for (const point of points.filter(({ summary }) => summary))
		byRule.set(point.rule, [...byRule.get(point.rule) ?? [], point]);
	if (!byRule.size)
		return [{ rule: 'nothing', summary: 'No fault was seen in any slice of this time.' }];
	return [...byRule.values()].sort((a, b) => b.length - a.length).map(found => {
		const { rule, summary, slice } = found.reduce((worst, point) => weight(point) > weight(worst) ? point : worst);

		return { rule, summary, next, when: `In ${found.length} of ${points.length} slices; at its worst, at ${clockOf(slices[slice].fromText)}` };
	});
}

function showFindings(card, section, target, points, first, last) {
	const isAll = last - first + 1 === section.slices.length;
	const lost = sum(section.slices.slice(first, last + 1).map(slice => slice.lost));

	card.replaceChildren();
	add(card, 'h2', '', 'Findings');
	for (const finding of isAll ? target.findings : findingsOfSlices(section, target, points, first, last))
		addFinding(card, { ...finding, when: isAll && finding.when ? `Its worst stretch was ${finding.when}` : finding.when });
	if (!isAll && lost)
		add(card, 'p', 'warning', `${formatCount(lost)} events were lost in this time.`);
	addLines(card, 'note', target.findings[0]?.caveat ?? '');
}

function showParts(legend, points) {
	const totals = PARTS.map(part => sum(points.map(({ parts }) => parts[part])));

	legend.replaceChildren();
	PARTS.forEach((part, index) => {
		if (totals[index] && totals[index] * 1000 >= sum(totals))
			add(legend, 'span', '', ` ${part} ${formatTime(totals[index])}, ${formatPercent(totals[index], sum(totals))}`)
				.prepend(Object.assign(document.createElement('i'), { className: part }));
	});
}

function mergeSlices(slices, first, last) {
	const merged = { count: 0, open: 0, total: 0, max: 0, buckets: [] };

	for (const [slice, open, total, max, ...counts] of slices.filter(([at]) => at >= first && at <= last)) {
		merged.open += slice === last ? open : 0;
		merged.total += total;
		merged.max = Math.max(merged.max, max);
		for (let at = 0; at < counts.length; at += 2) {
			merged.buckets[counts[at]] = (merged.buckets[counts[at]] ?? 0) + counts[at + 1];
			merged.count += counts[at + 1];
		}
	}
	return merged;
}

function percentile({ buckets, count, max }, percent) {
	const rank = Math.ceil(count * percent / 100);
	let seen = 0;
	const [low, high] = data.bucketBounds[buckets.findIndex(inside => (seen += inside ?? 0) >= rank)];

	return rank < count ? Math.min((low + high) / 2, max) : max;
}

// One bar for each power of two.
function addHistogram(cell, { buckets }) {
	const bars = [];

	buckets.forEach((count, bucket) => {
		const power = Math.floor(Math.log2(Math.max(data.bucketBounds[bucket][0], 1)));

		bars[power] = (bars[power] ?? 0) + count;
	});

	const lowest = bars.findIndex(Boolean), peak = Math.max(...bars.filter(Boolean));
	const row = add(cell, 'div', 'histogram');

	add(row, 'span', '', formatTime(2 ** lowest));
	for (let power = lowest; power < bars.length; power++)
		Object.assign(add(row, 'i', bars[power] ? 'filled' : ''),
			{ title: `${formatTime(2 ** power)} to ${formatTime(2 ** (power + 1))}: ${formatCount(bars[power] ?? 0)}` })
			.style.height = `${100 * (bars[power] ?? 0) / peak}%`;
	add(row, 'span', '', formatTime(2 ** bars.length));
}

function showDistributions(parent, target, first, last) {
	parent.replaceChildren();
	for (const { title, rows, omitted } of target.distributions) {
		const shown = rows.map(row => ({ ...row, ...mergeSlices(row.slices, first, last) }))
			.filter(({ count, open }) => count || open).sort((a, b) => b.total - a.total);

		if (!shown.length)
			continue;

		const card = add(parent, 'section', 'distribution');

		add(card, 'h2', '', title);

		const table = add(add(card, 'div', 'scrolls'), 'table'), head = add(table, 'tr');

		for (const text of ['', 'Count', 'Total', 'Median', 'p99', 'Longest', 'Histogram'])
			add(head, 'th', '', text);
		for (const row of shown) {
			const line = add(table, 'tr');
			const times = row.count ? [row.total, percentile(row, 50), percentile(row, 99), row.max].map(formatTime) : Array(4).fill('');
			const remarks = [row.open && `${formatCount(row.open)} open`, row.isLowerBound && 'may take longer than shown'];

			add(add(line, 'td', 'name', row.name), 'small', '', remarks.filter(Boolean).join('; '));
			for (const text of [formatCount(row.count), ...times])
				add(line, 'td', '', text);
			if (row.count)
				addHistogram(add(line, 'td'), row);
		}
		if (omitted)
			add(card, 'p', 'note', `${omitted} more, with less time, are left out.`);
	}
}

function showTarget(body, section, target) {
	body.replaceChildren();

	const timeline = new Timeline(body, section.slices, target, (first, last) => {
		const points = target.points.filter(({ slice }) => slice >= first && slice <= last);

		if (findings)
			showFindings(findings, section, target, points, first, last);
		showParts(legend, points);
		showDistributions(distributions, target, first, last);
		for (const flame of flames)
			flame.weigh(first, last);
	});
	const legend = add(body.lastChild, 'p', 'legend');
	// Below the timeline, since they change their height with the choice.
	const findings = section.hasWhy ? add(body, 'section', 'findings') : null;
	const distributions = add(body, 'div');
	const flames = target.flames.map(flame => new Flame(body, flame, false));

	addLines(body, 'note', target.advice);
	timeline.choose(0, section.slices.length - 1);
}

function showSection(parent, section) {
	const head = add(parent, 'header', 'top');
	const title = add(head, 'h1', '', section.targets[0]?.name ?? 'No container ran then');

	add(head, 'span', 'total', section.taken);
	addLines(parent, 'warning', section.notes);

	const body = add(parent, 'div');

	if (section.targets.length > 1) {
		const choice = add(head, 'select');

		choice.setAttribute('aria-label', 'Container');
		for (const { name } of section.targets)
			add(choice, 'option', '', name);
		choice.onchange = () => {
			title.textContent = section.targets[choice.selectedIndex].name;
			showTarget(body, section, section.targets[choice.selectedIndex]);
		};
	}
	if (section.targets.length)
		showTarget(body, section, section.targets[0]);
}

function showChanges(parent) {
	add(add(parent, 'header', 'top'), 'h1', '', 'What changed');
	add(add(parent, 'section', 'scrolls'), 'pre', '', data.diff.text);
	for (const flame of data.diff.flames)
		new Flame(parent, flame, true).weigh();
	if (data.diff.flames.length)
		add(parent, 'p', 'note', 'Red has grown and blue has shrunk. Each stack is as wide as on the side that has more of it.');
}

function showTabs(tabs) {
	const bar = add(main, 'nav'), body = add(main, 'div');

	for (const [name, show] of tabs) {
		const button = add(bar, 'button', '', name);

		button.onclick = () => {
			for (const other of bar.children)
				other.setAttribute('aria-pressed', other === button);
			body.replaceChildren();
			show(body);
		};
	}
	bar.firstChild.click();
}

if (data.diff)
	showTabs([['Changes', showChanges], ...['Before', 'After'].map((name, side) => [name, body => showSection(body, data.sections[side])])]);
else
	showSection(main, data.sections[0]);
document.title = `ctbpf: ${document.querySelector('h1').textContent}`;
