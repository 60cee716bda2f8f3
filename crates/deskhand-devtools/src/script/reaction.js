// What shows that a page is still reacting to input; see reaction.rs.

// In milliseconds. A longer animation, such as the countdown of a notification, precedes no result.
const MAX_TRANSITION_DURATION = 1000;
const RENDERING_TIMEOUT = 100;

// Whether a fixed element is fading or sliding. A page often shows a dialog only once its backdrop has faded in.
const hasOverlayAnimation = () =>
  page
    .getAnimations()
    .some(
      ({ playState, effect, timeline }) =>
        playState === "running" &&
        timeline instanceof DocumentTimeline &&
        effect?.target &&
        effect.getComputedTiming().endTime <= MAX_TRANSITION_DURATION &&
        getComputedStyle(effect.target).position === "fixed",
    );

// A hidden page renders no frame.
const waitForRendering = () =>
  new Promise((resolve) => {
    requestAnimationFrame(() => setTimeout(resolve));
    setTimeout(resolve, RENDERING_TIMEOUT);
  });
