/* The one tooltip, which lasts until something else is pointed at, touched or scrolled. */
/* global byId, element, clamp */
/* exported showTip, hideTip, hideTipOnLeave */

let tipScrollOffsets = '';

const scrollOffsets = () => [
  scrollY, byId('timeline-view').scrollTop, byId('flame-view').scrollTop].join();

/**
 * @param {string[]} lines The first is the title.
 * @param {number} x In the viewport, like y.
 * @param {number} y
 */
function showTip([title, ...lines], x, y) {
  const tip = byId('tip');
  tip.replaceChildren(element('strong', title),
    ...lines.filter(Boolean).map((line) => element('div', line)));
  tip.hidden = false;
  const { clientWidth, clientHeight } = document.documentElement;
  const fitsBelow = y + 16 + tip.offsetHeight < clientHeight;
  tip.style.left = `${clamp(x + 12, 4, clientWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${fitsBelow ? y + 16 : y - tip.offsetHeight - 16}px`;
  tipScrollOffsets = scrollOffsets();
}

function hideTip() {
  byId('tip').hidden = true;
}

/** @param {HTMLElement} view A finger leaves it at the end of every tap, which does not count. */
function hideTipOnLeave(view) {
  view.addEventListener('pointerleave', ({ pointerType }) => {
    if (pointerType === 'mouse') hideTip();
  });
}

// The event comes a frame late, so it may tell of the scrolling that led to the present tooltip.
document.addEventListener('scroll', () => {
  if (scrollOffsets() !== tipScrollOffsets) hideTip();
}, { capture: true });
document.addEventListener('pointerdown', hideTip, { capture: true });
