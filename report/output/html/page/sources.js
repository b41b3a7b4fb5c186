/* The source text around hot lines and findings, and links to it. */
/* global report, byId, element, format, sourceName, measure */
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
  const link = element(row ? 'a.source-name' : 'span.source-name', sourceName(file, line));
  link.title = file;
  if (row) link.href = `#${row.id}`;
  return link;
}

/** @param {{file: string, lines: [number, string, number][]}} source Lines have their amounts. */
function listing({ file, lines }) {
  const rows = lines.map(([line, text, amount], i) => {
    const share = amount ? amount / report.flame.whole : 0;
    const row = element('tr', element('td.number', amount ? measure.format(amount) : ''),
      element('td.number.heat', amount ? format.share(share) : ''),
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
  const unread = report.sources.filter(({ problem }) => problem);
  byId('source').append(
    ...report.sources.filter(({ problem }) => !problem).map(listing),
    ...unread.map(({ file, problem }) => element('p.help', `No text for ${file}: ${problem}.`)));
  byId('source').hidden = !report.sources.length;
}
