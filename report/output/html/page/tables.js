/* Draws every table of the report, with sortable columns. */
/* global report, byId, element, format, plural, sourceLink */
/* exported showTables, rowCount */

/**
 * @typedef {object} Table
 * @property {string} id
 * @property {string} title
 * @property {Object<string, {heading: string, type: string}>} columns A type is a key of `format`,
 *   or "source", or "bar".
 * @property {any[][]} rows
 * @property {number} omitted The number of further rows, which the page does not hold.
 * @property {string[]} notes
 */

const FIRST_ROWS = 12;
const MORE_ROWS = 200;

const collator = new Intl.Collator('en', { numeric: true });
const isMissing = (value) => value === null || value === '';

class SortableTable {
  /** @param {Table} table A column without any value is left out. */
  constructor({ id, title, columns, rows, omitted, notes }) {
    this.rows = [...rows];
    this.limit = FIRST_ROWS;
    this.columns = Object.values(columns).map(({ heading, type }, index) => ({
      heading,
      type,
      isText: type === 'text' || type === 'source',
      valueIn: (row) => row[index],
    })).filter(({ valueIn }) => !rows.every((row) => isMissing(valueIn(row))));
    this.head = element('tr', ...this.columns.map((column) => this.header(column)));
    this.body = element('tbody');
    this.more = element('button');
    this.more.addEventListener('click', () => {
      this.limit = this.limit < rows.length ? this.limit + MORE_ROWS : FIRST_ROWS;
      this.fill();
    });
    const table = element('table', element('thead', this.head), this.body);
    table.setAttribute('aria-label', title);
    this.card = element('div.card', element('h3', title), element('div.scroller', table), this.more,
      ...notes.map((note) => element('p.muted', note)),
      omitted ? element('p.muted', `The page leaves out the last ${plural(omitted, 'row')};
        --format json gives all.`) : '');
    this.card.id = `table-${String(id).replace(/[_.]/g, '-')}`;
    this.fill();
  }

  header(column) {
    const cell = element(column.isText ? 'th' : 'th.number', element('button', column.heading));
    cell.scope = 'col';
    cell.addEventListener('click', () => {
      const order = cell.getAttribute('aria-sort');
      const ascends = order ? order === 'descending' : column.isText;
      for (const other of this.head.children) other.removeAttribute('aria-sort');
      cell.setAttribute('aria-sort', ascends ? 'ascending' : 'descending');
      this.sort(column, ascends ? 1 : -1);
    });
    return cell;
  }

  sort({ valueIn, isText }, direction) {
    this.rows.sort((first, second) => {
      const [a, b] = [valueIn(first), valueIn(second)];
      if (isMissing(a) || isMissing(b)) return isMissing(a) - isMissing(b);
      return direction * (isText ? collator.compare(String(a), String(b)) : a - b);
    });
    this.fill();
  }

  static cell({ valueIn, type, isText }, row) {
    const value = valueIn(row);
    if (isMissing(value)) return element('td');
    if (type === 'source') return element('td', sourceLink(...value));
    if (isText) return element('td.text', value);
    if (type !== 'bar') return element(`td.number${value ? '' : '.muted'}`, format[type](value));
    const cell = element('td.number.bar', format.share(value));
    cell.style.setProperty('--share', value);
    return cell;
  }

  fill() {
    this.body.replaceChildren(...this.rows.slice(0, this.limit).map(
      (row) => element('tr', ...this.columns.map((column) => SortableTable.cell(column, row)))));
    const rest = this.rows.length - this.limit;
    this.more.hidden = this.rows.length <= FIRST_ROWS;
    this.more.textContent = rest > 0 ? `Show more (${format.count(rest)} left)` : 'Show fewer';
  }
}

function showTables() {
  for (const table of report.tables) byId('tables').append(new SortableTable(table).card);
}

/** @param {string} id */
function rowCount(id) {
  const table = report.tables.find((candidate) => candidate.id === id);
  return table ? table.rows.length + table.omitted : 0;
}
