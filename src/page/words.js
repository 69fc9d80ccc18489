// Elements and numbers. Names reach the page only through textContent.
'use strict';

function add(parent, name, className = '', text = '') {
	const element = document.createElement(name);

	if (className)
		element.className = className;
	element.textContent = text;
	return parent.appendChild(element);
}

function formatCount(count) {
	return Math.round(count).toLocaleString('en-US');
}

function formatTime(time) {
	const units = ['ns', 'µs', 'ms', 's'];

	for (; time >= 999.5 && units.length > 1; time /= 1000)
		units.shift();
	return `${time.toFixed(units[0] !== 'ns' && time < 99.95 ? 1 : 0)} ${units[0]}`;
}

// Never rounds to 0% or 100% what is not.
function formatPercent(part, whole) {
	const percent = 100 * part / whole;

	return `${(part && part < whole ? Math.min(Math.max(percent, 0.1), 99.9) : percent).toFixed(1)}%`;
}

function clockOf(exactTime) {
	return exactTime.slice('2026-12-29T'.length, '2026-12-29T03:09:03'.length);
}

function sum(numbers) {
	return numbers.reduce((total, number) => total + number, 0);
}
