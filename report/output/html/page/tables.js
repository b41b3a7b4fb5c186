/* Draws every table of the report, with sortable columns. */
/* global report, byId, element, format, plural, sourceLink, sourceName */
/* exported showTables, rowCount, tableAnchor */

/**
 * @typedef {object} Table
 * @property {string} id
 * @property {string} title
 * @property {Object<string, {heading: string, type: string}>} columns A type is a key of `format`,
 *   or "source", or "bar".
 * @property {any[][]} rows
 * @property {number} omitted The number of further rows, which the page does not hold.
 * @property {string[]} notes
 * @property {?string} line_note See sources.js.
 * @property {boolean} has_total The first row sums up the others.
 * @property {boolean} opens_report
 */

const FIRST_ROWS = 12;
const MORE_ROWS = 200;

/** For the headings that do not explain themselves. */
const MEANINGS = {
  Self: 'without what it calls or contains',
  Spinning: 'the part of Self that waits in OpenMP or is spent in MPI',
  'Load balance': '100% if all threads have equal work',
  Speedup: 'baseline time over this time, so above 1 is faster',
  Change: 'below 0 is less than in the baseline',
  Blocked: 'asleep or waiting',
  Preempted: 'ready, but without a CPU',
  Migrations: 'changes of the CPU',
  Turns: 'how often it got a CPU',
  Waiting: 'for a rank that is late',
  Load: 'the work of the busiest thread',
  Outside: 'not in MPI',
  IPC: 'instructions in a cycle, so more is better',
};

const collator = new Intl.Collator('en', { numeric: true });
const isMissing = (value) => value === null || value === '';
const tableAnchor = (/** @type {string} */ id) => `table-${String(id).replace(/[_.]/g, '-')}`;

/** Compares rows by what a column shows. Those without a value come last in either direction. */
function comparing({ valueIn, type, isText }, direction) {
  const shown = (value) => (type === 'source' ? sourceName(...value) : value);
  return (first, second) => {
    const [a, b] = [valueIn(first), valueIn(second)];
    if (isMissing(a) || isMissing(b)) return isMissing(a) - isMissing(b);
    return direction * (isText ? collator.compare(shown(a), shown(b)) : a - b);
  };
}

class SortableTable {
  /** @param {Table} table A column without any value is left out. */
  constructor({ id, title, columns, rows, omitted, notes, has_total: hasTotal }) {
    this.total = rows.slice(0, Number(hasTotal));
    this.rows = rows.slice(this.total.length);
    this.limit = FIRST_ROWS;
    this.columns = Object.values(columns).map(({ heading, type }, index) => ({
      heading,
      type,
      isText: type === 'text' || type === 'source',
      valueIn: (row) => row[index],
    })).filter(({ valueIn }) => !rows.every((row) => isMissing(valueIn(row))));
    const head = element('tr', ...this.columns.map((column) => this.header(column)));
    this.body = element('tbody');
    this.more = element('button');
    this.more.addEventListener('click', () => this.showMoreOrFewer());
    this.table = element('table', element('thead', head), this.body);
    this.table.setAttribute('aria-label', title);
    const meanings = this.columns.filter(({ heading }) => heading in MEANINGS).map(
      ({ heading }) => `${heading}: ${MEANINGS[heading]}.`);
    this.card = element('div.card.figures', element('h3', title), this.table, this.more,
      meanings.length ? element('p.help', meanings.join(' ')) : '',
      ...notes.map((note) => element('p.muted', note)),
      omitted ? element('p.muted', `The page leaves out the last ${plural(omitted, 'row')};
        --format json gives all.`) : '');
    this.card.id = tableAnchor(id);
    this.sort(...this.firstOrder());
  }

  /** @returns {[object, number]} A column and a direction: the rows' own order, if one shows it. */
  firstOrder() {
    const { rows, columns } = this;
    const isSorted = (column, direction) => {
      const compare = comparing(column, direction);
      return rows.every((row, i) => !i || compare(rows[i - 1], row) <= 0)
        && rows.some((row) => compare(rows[0], row));
    };
    const change = columns.find(({ heading }) => heading === 'Change');
    if (change) return [change, change.valueIn(rows[0]) > 0 ? -1 : 1];
    if (!columns[0].isText && isSorted(columns[0], 1)) return [columns[0], 1];
    const [weight] = ['Self', 'Time', 'Count'].flatMap(
      (wanted) => columns.filter(({ heading }) => heading === wanted));
    const figures = columns.filter(({ isText }) => !isText);
    const own = (weight ? [weight, ...figures.filter(({ heading }) => heading === 'Instances')]
      : figures).find((column) => isSorted(column, -1));
    const best = own || weight || figures.find(({ type }) => type === 'seconds');
    return best ? [best, -1] : [columns[0], 1];
  }

  header(column) {
    const cell = element(column.isText ? 'th' : 'th.number', element('button', column.heading));
    cell.scope = 'col';
    cell.addEventListener('click', () => {
      const order = cell.getAttribute('aria-sort');
      this.sort(column, (order ? order === 'descending' : column.isText) ? 1 : -1);
    });
    column.header = cell;
    return cell;
  }

  sort(column, direction) {
    for (const { header } of this.columns) header.removeAttribute('aria-sort');
    column.header.setAttribute('aria-sort', direction > 0 ? 'ascending' : 'descending');
    this.rows.sort(comparing(column, direction));
    this.fill();
  }

  static content({ type, isText }, value) {
    if (isMissing(value)) return element('td');
    if (type === 'source') return element('td', sourceLink(...value));
    if (isText) return element('td.text', value);
    if (type !== 'bar') return element(`td.number${value ? '' : '.muted'}`, format[type](value));
    const cell = element('td.number.bar', format.share(value));
    cell.style.setProperty('--share', value);
    return cell;
  }

  fill() {
    const rows = [...this.total, ...this.rows.slice(0, this.limit)];
    this.body.replaceChildren(...rows.map((row) => element('tr', ...this.columns.map((column) => {
      const cell = SortableTable.content(column, column.valueIn(row));
      cell.dataset.heading = column.heading;
      return cell;
    }))));
    const rest = this.rows.length - this.limit;
    this.more.hidden = this.rows.length <= FIRST_ROWS;
    this.more.textContent = rest > 0 ? `Show more (${format.count(rest)} left)` : 'Show fewer';
    this.fit();
  }

  /** In a table that is too wide, each row becomes a block of figures with their headings. */
  fit() {
    const { table, card } = this;
    table.classList.remove('stacked');
    table.classList.toggle('stacked', table.offsetWidth > card.clientWidth);
  }

  showMoreOrFewer() {
    const showsMore = this.limit < this.rows.length;
    const place = this.more.getBoundingClientRect().top;
    this.limit = showsMore ? this.limit + MORE_ROWS : FIRST_ROWS;
    this.fill();
    if (!showsMore) scrollBy(0, this.more.getBoundingClientRect().top - place);
  }
}

function showTables() {
  const tables = report.tables.map((table) => {
    const shown = new SortableTable(table);
    byId(table.opens_report ? 'opening' : 'tables').append(shown.card);
    return shown;
  });
  let width = 0;
  const fitAll = () => {
    // A phone's browser also resizes the page while it scrolls.
    if (width === innerWidth) return;
    width = innerWidth;
    for (const table of tables) table.fit();
    const { height } = document.querySelector('nav').getBoundingClientRect();
    document.documentElement.style.setProperty('--nav-height', `${height}px`);
  };
  fitAll();
  addEventListener('resize', fitAll);
}

/** @param {string} id */
function rowCount(id) {
  const table = report.tables.find((candidate) => candidate.id === id);
  return table ? table.rows.length + table.omitted : 0;
}
