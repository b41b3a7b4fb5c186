/* The matrix of pairs: how much each rank has sent to each other. */
/* global report, byId, format, plural, clamp, showTip, hideTip, hideTipOnLeave */
/* exported Matrix */

const MATRIX_SIZE = 512;
const MATRIX_MARGIN = 44;
const LARGEST_CELL = 64;
const MOST_RANK_LABELS = 8;
/** So that the smallest value still differs from none. The scale in page.css starts at it too. */
const PALEST = 0.2;

class Matrix {
  constructor() {
    const { ranks, ranks_per_bin: ranksPerBin, cells } = report.matrix;
    Object.assign(this, { ranks, ranksPerBin, bins: Math.ceil(ranks / ranksPerBin) });
    this.side = Math.min(Math.floor(MATRIX_SIZE / this.bins), LARGEST_CELL);
    /** By the sender's bin times the number of bins, plus the receiver's. */
    this.cells = new Map();
    for (let at = 0; at < cells.length; at += 3) {
      this.cells.set(cells[at], { messages: cells[at + 1], bytes: cells[at + 2] });
    }
    this.chosen = null;
    this.canvas = byId('matrix-view');
    byId('matrix-bins').textContent = ranksPerBin > 1
      ? `Each cell sums ${ranksPerBin} senders and ${ranksPerBin} receivers.` : '';
    byId('matrix-measure').addEventListener('change', () => this.paint());
    this.canvas.addEventListener('pointermove', (event) => this.onPointer(event));
    this.canvas.addEventListener('pointerup', (event) => this.onPointer(event));
    hideTipOnLeave(this.canvas);
    addEventListener('pageshow', () => setTimeout(() => this.paint()));
    this.canvas.addEventListener('blur', hideTip);
    this.canvas.addEventListener('keydown', (event) => this.onKey(event));
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.paint());
    this.paint();
  }

  /** @type {(index: number) => number[]} The corner of a cell. */
  corner(index) {
    return [index % this.bins, Math.floor(index / this.bins)].map(
      (bin) => MATRIX_MARGIN + bin * this.side);
  }

  paint() {
    const { canvas, side } = this;
    const extent = side * this.bins;
    const size = extent + 1.5 * MATRIX_MARGIN;
    canvas.width = canvas.height = Math.round(size * devicePixelRatio);
    canvas.style.width = `${size}px`;
    const style = getComputedStyle(canvas);
    const context = canvas.getContext('2d');
    context.scale(devicePixelRatio, devicePixelRatio);
    context.fillStyle = style.getPropertyValue('--raised');
    context.fillRect(MATRIX_MARGIN, MATRIX_MARGIN, extent, extent);
    context.fillStyle = style.getPropertyValue('--accent');
    this.paintCells(context);
    context.fillStyle = style.getPropertyValue('--muted');
    context.font = `11px ${style.fontFamily}`;
    this.paintAxes(context);
    if (this.chosen === null) return;
    const [x, y] = this.corner(this.chosen);
    context.strokeStyle = style.getPropertyValue('--text');
    context.lineWidth = 2;
    context.strokeRect(x - 1, y - 1, side + 2, side + 2);
  }

  /** The scale is logarithmic, as halos and control messages differ by powers of ten. */
  paintCells(context) {
    const key = byId('matrix-measure').querySelector(':checked').value;
    const values = [...this.cells.values()].map((cell) => cell[key]);
    const least = values.reduce((a, b) => Math.min(a, b));
    const most = values.reduce((a, b) => Math.max(a, b));
    const range = Math.log1p(most) - Math.log1p(least);
    const side = this.side > 8 ? this.side - 1 : this.side;
    for (const [index, cell] of this.cells) {
      const level = range ? (Math.log1p(cell[key]) - Math.log1p(least)) / range : 1;
      context.globalAlpha = PALEST + (1 - PALEST) * level;
      context.fillRect(...this.corner(index), side, side);
    }
    context.globalAlpha = 1;
    const show = key === 'bytes' ? format.bytes : (count) => plural(count, 'message');
    byId('matrix-least').textContent = show(least);
    byId('matrix-most').textContent = show(most);
  }

  paintAxes(context) {
    const step = 2 ** Math.max(0, Math.ceil(Math.log2(this.bins / MOST_RANK_LABELS)));
    context.textBaseline = 'middle';
    context.fillText('To rank', MATRIX_MARGIN, MATRIX_MARGIN - 28);
    context.fillText('From', 4, MATRIX_MARGIN - 16);
    for (let bin = 0; bin < this.bins; bin += step) {
      const middle = MATRIX_MARGIN + (bin + 0.5) * this.side;
      context.textAlign = 'center';
      context.fillText(bin * this.ranksPerBin, middle, MATRIX_MARGIN - 10);
      context.textAlign = 'right';
      context.fillText(bin * this.ranksPerBin, MATRIX_MARGIN - 6, middle);
    }
  }

  /** @type {(index: number) => string[]} */
  describe(index) {
    const [from, to] = [Math.floor(index / this.bins), index % this.bins].map((bin) => {
      const first = bin * this.ranksPerBin;
      const last = Math.min(first + this.ranksPerBin, this.ranks) - 1;
      return first === last ? `rank ${first}` : `ranks ${first}–${last}`;
    });
    const cell = this.cells.get(index);
    return [`From ${from} to ${to}`,
      cell ? `${format.bytes(cell.bytes)} in ${plural(cell.messages, 'message')}` : 'no messages'];
  }

  /** @param {PointerEvent} event */
  onPointer(event) {
    // A narrow window shrinks the canvas.
    const zoom = this.canvas.width / devicePixelRatio / this.canvas.clientWidth;
    const [to, from] = [event.offsetX, event.offsetY].map(
      (offset) => Math.floor((offset * zoom - MATRIX_MARGIN) / this.side));
    if (Math.min(from, to) < 0 || Math.max(from, to) >= this.bins) hideTip();
    else showTip(this.describe(from * this.bins + to), event.clientX, event.clientY);
  }

  /** @param {number} index */
  choose(index) {
    this.chosen = index;
    this.paint();
    const { left, top } = this.canvas.getBoundingClientRect();
    const [x, y] = this.corner(index);
    showTip(this.describe(index), left + x + this.side, top + y + this.side / 2);
    byId('spoken').textContent = this.describe(index).join(', ');
  }

  /** @type {(down: number, right: number) => void} The first key only chooses the corner. */
  move(down, right) {
    const { chosen, bins } = this;
    const from = clamp(Math.floor(chosen / bins) + down, 0, bins - 1);
    this.choose(chosen === null ? 0 : from * bins + clamp(chosen % bins + right, 0, bins - 1));
  }

  /** @param {number} direction 1 or -1 */
  stepFilled(direction) {
    const filled = [...this.cells.keys()];
    const next = (direction > 0 ? filled : filled.reverse()).find(
      (index) => this.chosen === null || direction * (index - this.chosen) > 0);
    if (next !== undefined) this.choose(next);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const step = event.shiftKey ? 16 : 1;
    const action = {
      ArrowLeft: () => this.move(0, -step),
      ArrowRight: () => this.move(0, step),
      ArrowUp: () => this.move(-step, 0),
      ArrowDown: () => this.move(step, 0),
      n: () => this.stepFilled(1),
      p: () => this.stepFilled(-1),
      Escape: hideTip,
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
