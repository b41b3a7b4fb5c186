/* The source text around each line that the page names, and links to it. */
/* global report, byId, element, format, sourceName, measure, plural */
/* exported showSources, sourceLink */

/** The others are filled in when they are opened. */
const OPEN_FILES = 2;

/** @type {Map<string, {id: string, listing: Listing, notes: Map<string, string>}>} */
const sourceLines = new Map();
const lineKey = (/** @type {string} */ file, /** @type {number} */ line) => `${line}:${file}`;

class Listing {
  /** @type {(source: {file: string, lines: [number, string, number][]}, number: number) => void} */
  constructor({ file, lines }, number) {
    Object.assign(this, { file, lines });
    this.card = element('details.card.listing', element('summary', file));
    this.card.addEventListener('toggle', () => this.card.open && this.open());
    for (const [line] of lines) {
      sourceLines.set(lineKey(file, line),
        { id: `line-${number}-${line}`, listing: this, notes: new Map() });
    }
  }

  open() {
    this.card.open = true;
    if (this.card.children.length > 1) return;
    const rows = this.lines.map(([line, text, amount], i) => {
      const { id, notes } = sourceLines.get(lineKey(this.file, line));
      const share = amount ? amount / report.flame.whole : 0;
      const row = element('tr', element('td.number', amount ? measure.format(amount) : ''),
        element('td.number.heat', amount ? format.share(share) : ''),
        element('td.notes', ...[...notes].map((note) => element('div', note.join(' ')))),
        element('td.number.line', String(line)), element('td.code', text));
      row.style.setProperty('--share', share);
      row.classList.toggle('after-gap', i > 0 && this.lines[i - 1][0] + 1 < line);
      return Object.assign(row, { id, tabIndex: -1 });
    });
    const table = element('table', element('tbody', ...rows));
    table.setAttribute('aria-label',
      `${measure.title}, share, other figures, number and text of lines in ${this.file}`);
    this.card.append(element('div.scroller', table));
  }
}

/**
 * @param {string} file
 * @param {number} line
 * @returns {HTMLElement} A link if the page holds the line's text.
 */
function sourceLink(file, line) {
  const known = sourceLines.get(lineKey(file, line));
  const link = element(known ? 'a.source-name' : 'span.source-name', sourceName(file, line));
  link.title = file;
  if (!known) return link;
  link.href = `#${known.id}`;
  link.addEventListener('click', () => known.listing.open());
  return link;
}

/** Puts the time of each row beside its line. The first of two tables with one note decides. */
function noteTable(/** @type {Table} */ { columns, rows, line_note: note }) {
  const keys = Object.keys(columns);
  const key = ['total_time', 'total_count', 'time'].find((each) => each in columns);
  const sums = new Map();
  for (const row of rows) {
    const known = sourceLines.get(lineKey(...row[keys.indexOf('Source')] || []));
    if (!known) continue;
    const [before, own] = [sums.get(known) || 0, row[keys.indexOf(key)]];
    // Totals of one line contain each other, as those of a region and its barrier do.
    sums.set(known, key === 'time' ? before + own : Math.max(before, own));
  }
  for (const [{ notes }, sum] of sums) {
    if (!notes.has(note)) notes.set(note, format[columns[key].type](sum));
  }
}

function showSources() {
  const listings = report.sources.filter(({ problem }) => !problem).map(
    (source, number) => new Listing(source, number));
  for (const { file, line, title, cost } of report.analysis.findings) {
    const known = sourceLines.get(lineKey(file, line));
    if (known) known.notes.set(`${title}:`, format.seconds(cost));
  }
  report.tables.filter((table) => table.line_note).forEach(noteTable);
  byId('source').append(...listings.map(({ card }) => card));
  const linked = [...sourceLines.values()].filter(({ id }) => `#${id}` === location.hash);
  for (const listing of [...listings.slice(0, OPEN_FILES), ...linked.map((to) => to.listing)]) {
    listing.open();
  }
  const unread = report.sources.filter(({ problem }) => problem);
  if (unread.length) {
    byId('source').append(element('details.help',
      element('summary', `${plural(unread.length, 'file')} could not be read`),
      ...unread.map(({ file, problem }) => element('p', `No text for ${file}: ${problem}.`))));
  }
  byId('source').hidden = !report.sources.length;
}
