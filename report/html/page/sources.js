/* The source text around hot lines and findings, and links to it. */
/* global report, byId, element, format, placeOf, measure */
/* exported showSources, sourceLink */

/** @type {Map<string, HTMLElement>} By "line:file". */
const sourceRows = new Map();

/**
 * @param {string} file
 * @param {number} line
 * @returns {HTMLElement} A link if the page holds the line's text.
 */
function sourceLink(file, line) {
  const row = sourceRows.get(`${line}:${file}`);
  const link = element(row ? 'a.place' : 'span.place', placeOf(file, line));
  link.title = file;
  if (row) link.href = `#${row.id}`;
  return link;
}

/**
 * @param {{file: string, lines: [number, string][]}} source
 * @param {Map<string, number>} times In seconds or events, by "line:file".
 */
function listing({ file, lines }, times) {
  const rows = lines.map(([line, text], i) => {
    const time = times.get(`${line}:${file}`);
    const share = time ? time / measure.whole : 0;
    const row = element('tr', element('td.number', time ? format[measure.type](time) : ''),
      element('td.number.heat', time ? format.share(share) : ''),
      element('td.number.line', String(line)), element('td.code', text));
    row.style.setProperty('--share', share);
    row.classList.toggle('after-gap', i > 0 && lines[i - 1][0] + 1 < line);
    Object.assign(row, { id: `line-${sourceRows.size}`, tabIndex: -1 });
    sourceRows.set(`${line}:${file}`, row);
    return row;
  });
  const table = element('table', element('tbody', ...rows));
  table.setAttribute('aria-label', `${measure.title}, share, number and text of lines in ${file}`);
  return element('div.card.listing', element('h3', file), element('div.scroller', table));
}

function showSources() {
  const times = new Map();
  for (const { file, line, [measure.key]: time } of report.analysis.lines) {
    times.set(`${line}:${file}`, (times.get(`${line}:${file}`) || 0) + time);
  }
  const unread = report.sources.filter(({ problem }) => problem);
  byId('source').append(
    ...report.sources.filter(({ problem }) => !problem).map((source) => listing(source, times)),
    ...unread.map(({ file, problem }) => element('p.help', `No text for ${file}: ${problem}.`)));
  byId('source').hidden = !report.sources.length;
}
