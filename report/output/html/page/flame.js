/* The flame graph: callers above callees, each as wide as its share of the time. */
/* global report, byId, element, format, colourFor, plural, showTip, hideTip, measure */
/* global hideTipOnLeave, clamp */
/* exported FlameGraph */

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} kind
 * @property {?Frame} parent
 * @property {Frame[]} children The widest first.
 * @property {number} depth
 * @property {number} self In nanoseconds or events, like total.
 * @property {number} total
 * @property {number} samples With those of its callees.
 * @property {boolean} [matches]
 * @property {boolean} [leadsToMatch] It or a frame below it matches.
 */

const FRAME_HEIGHT = 20;
const NARROWEST_FRAME = 0.002;
const NARROWEST_LABEL = 0.025;
const MOST_DRAWN_FRAMES = 5000;

/** @returns {Frame[]} Parents come before their children. */
function readFrames({ names, nodes }) {
  const frames = [];
  for (const [above, name, self, total, samples] of nodes) {
    const parent = frames[above] || null;
    const depth = parent ? parent.depth + 1 : 0;
    const frame = { ...names[name], parent, children: [], depth, self, total, samples };
    if (parent) parent.children.push(frame);
    frames.push(frame);
  }
  for (const { children } of frames) children.sort((a, b) => b.total - a.total);
  return frames;
}

class FlameGraph {
  constructor() {
    this.box = byId('flame-view');
    /** @type {Map<Frame, HTMLElement>} */
    this.buttons = new Map();
    const choice = byId('flame-measure');
    choice.hidden = report.blocked_flame.nodes.length < 2;
    choice.addEventListener('change', () => this.load());
    this.load();
    byId('flame-search').addEventListener('input', () => this.search());
    byId('flame-reset').addEventListener('click', () => this.showAll());
    document.addEventListener('keydown', ({ key }) => key === 'Escape' && this.zoomOut());
    // After Back, a browser may fill in the controls without an event.
    addEventListener('pageshow', () => setTimeout(() => this.load()));
    hideTipOnLeave(this.box);
    this.box.addEventListener('focusout', hideTip);
  }

  /** Shows the tree that is chosen. */
  load() {
    const isBlocked = byId('flame-measure').querySelector(':checked').value === 'blocked';
    const tree = isBlocked ? report.blocked_flame : report.flame;
    if (tree !== this.tree) {
      this.tree = tree;
      this.measure = isBlocked ? { isCount: false, format: format.ns } : measure;
      this.frames = readFrames(tree);
      /** The frames that have been zoomed to, from the root on. */
      this.levels = [this.frames[0]];
    }
    byId('pruned').hidden = tree.least_time <= 1;
    byId('pruned').textContent = `Call paths of less than
      ${this.measure.format(tree.least_time)} are neither drawn nor searched.`;
    this.search();
  }

  get top() {
    return this.levels[this.levels.length - 1];
  }

  /** @param {Frame} frame */
  describe(frame) {
    const [root] = this.frames;
    const part = (some) => `${this.measure.format(some)}, ${format.share(some / root.total)}`;
    return [frame.name, `total: ${part(frame.total)}`, `self: ${part(frame.self)}`,
      frame.samples ? plural(frame.samples, 'sample') : ''];
  }

  /** @type {(frame: Frame, left: number, width: number) => void} */
  addButton(frame, left, width) {
    const button = element('button.frame', frame.name);
    button.tabIndex = frame === this.top ? 0 : -1;
    button.classList.toggle('above', frame.depth < this.top.depth);
    button.classList.toggle('match', frame.matches);
    button.classList.toggle('narrow', width < NARROWEST_LABEL);
    button.setAttribute('aria-label', this.describe(frame).join(', '));
    button.style.setProperty('--colour', `var(--${colourFor(frame.kind, frame.name)})`);
    Object.assign(button.style, {
      left: `min(${100 * left}%, 100% - 3px)`,
      width: `${100 * width}%`,
      top: `${frame.depth * FRAME_HEIGHT}px`,
    });
    button.onclick = (event) => {
      this.zoomTo(frame);
      // A finger cannot point without tapping.
      if (event.detail) showTip(this.describe(frame), event.clientX, event.clientY);
    };
    button.onkeydown = (event) => this.onKey(event, frame);
    button.onpointermove = (event) => showTip(this.describe(frame), event.clientX, event.clientY);
    button.onfocus = () => {
      const { x, y } = button.getBoundingClientRect();
      if (button.matches(':focus-visible')) showTip(this.describe(frame), x, y + 8);
    };
    this.buttons.set(frame, button);
  }

  /** A match is drawn however narrow it is. */
  draw() {
    const { top } = this;
    this.buttons.clear();
    for (let frame = top.parent; frame; frame = frame.parent) this.addButton(frame, 0, 1);
    const queue = [{ frame: top, left: 0 }];
    for (const { frame, left } of queue) {
      this.addButton(frame, left, frame.total / top.total);
      let next = left;
      for (const child of frame.children) {
        const isWide = child.total >= NARROWEST_FRAME * top.total;
        if ((isWide || child.leadsToMatch) && queue.length <= MOST_DRAWN_FRAMES) {
          queue.push({ frame: child, left: next });
        }
        next += child.total / top.total;
      }
    }
    const [floor] = this.box.children;
    floor.style.height = `${(queue.pop().frame.depth + 1) * FRAME_HEIGHT}px`;
    floor.replaceChildren(...this.buttons.values());
    this.box.classList.toggle('searching', Boolean(this.query));
    byId('matched').textContent = this.describeMatches();
  }

  /** Counts only what is drawn. */
  describeMatches() {
    const { top, measure: { format: show, isCount, title } } = this;
    const all = show(top.total) + (isCount ? ` (${title})` : '');
    if (!this.query) return all;
    const hasMatchAbove = (frame) => {
      let above = frame.parent;
      while (above && !above.matches) above = above.parent;
      return Boolean(above);
    };
    const drawn = [...this.buttons.keys()].filter(({ matches }) => matches);
    const time = drawn.filter((frame) => !hasMatchAbove(frame)).reduce(
      (sum, { total }) => sum + Math.min(total, top.total), 0);
    const more = this.frames.filter(({ matches }) => matches).length > drawn.length;
    const remedy = this.levels.length > 1 ? 'Show all' : 'zooming in';
    return `${show(time)} of ${all} match (${format.share(time / top.total)})`
      + (more ? `; ${remedy} finds more` : '');
  }

  /** @param {Frame} frame */
  scrollTo(frame) {
    const { box } = this;
    const y = frame.depth * FRAME_HEIGHT;
    box.scrollTop = clamp(box.scrollTop, y + 3 * FRAME_HEIGHT - box.clientHeight, y);
  }

  /** @param {Frame} frame */
  zoomTo(frame) {
    this.levels = [...this.levels.filter(({ depth }) => depth < frame.depth), frame];
    const hadFocus = this.box.contains(document.activeElement);
    this.draw();
    this.scrollTo(frame);
    if (hadFocus) this.buttons.get(frame).focus({ preventScroll: true });
  }

  zoomOut() {
    if (this.levels.length > 1) this.zoomTo(this.levels[this.levels.length - 2]);
  }

  showAll() {
    this.zoomTo(this.frames[0]);
    this.buttons.get(this.top).scrollIntoView({ block: 'nearest' });
  }

  search() {
    this.query = byId('flame-search').value.trim().toLowerCase();
    for (const frame of this.frames) {
      frame.matches = Boolean(this.query && frame.parent)
        && frame.name.toLowerCase().includes(this.query);
      frame.leadsToMatch = frame.matches;
    }
    for (const frame of this.frames.slice(1).reverse()) {
      if (frame.leadsToMatch) frame.parent.leadsToMatch = true;
    }
    this.draw();
    const [widest] = [...this.buttons.keys()].filter(({ matches }) => matches)
      .sort((a, b) => b.total - a.total);
    if (widest) this.scrollTo(widest);
  }

  /** @type {(event: KeyboardEvent, frame: Frame) => void} */
  onKey(event, frame) {
    if (event.altKey) return;
    const level = [...this.buttons.keys()].filter(({ depth }) => depth === frame.depth);
    const targets = {
      ArrowUp: frame.parent,
      ArrowDown: frame.children.find((child) => this.buttons.has(child)),
      ArrowLeft: level[level.indexOf(frame) - 1],
      ArrowRight: level[level.indexOf(frame) + 1],
    };
    if (!(event.key in targets)) return;
    event.preventDefault();
    const button = this.buttons.get(targets[event.key]);
    if (!button) return;
    this.buttons.get(frame).tabIndex = -1;
    button.tabIndex = 0;
    button.focus();
  }
}
