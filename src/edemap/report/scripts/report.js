// report.html. Its data comes from scan_page.py.

import { all, bindKeys, byId, embedded } from "edemap/dom.js";
import { Frames } from "edemap/frames.js";
import { bindGestures } from "edemap/gestures.js";
import { bindMaps, drawProfiles } from "edemap/maps.js";
import { Viewer } from "edemap/viewer.js";

const scan = embedded("scan");
export const viewer = new Viewer();

const keys = Object.entries(viewer.keys).filter(([key]) => scan.bscans.length > 1 || !/^(Arrow|Home|End)/.test(key));
bindKeys(Object.fromEntries([...keys, ...all("[data-layer]").map((button, place) => [place, () => button.click()])]));
bindGestures(viewer);
if (byId("maps")) bindMaps(viewer);
drawProfiles(scan);
for (const button of all("[data-layer]")) button.onclick = () => viewer.setLayer(button.dataset.layer);
for (const button of all("[data-bscan]")) button.onclick = () => viewer.show(Number(button.dataset.bscan));

// Kept in the history, so that Back returns to the same B-scan. Browsers limit how often that may change.
let keeping;
viewer.addEventListener("shown", () => {
  all(".cut").forEach((line, index) => line.classList.toggle("shown", index === viewer.frame.index));
  clearTimeout(keeping);
  keeping = setTimeout(keep, 200);
});
const keep = () => history.replaceState({ index: viewer.index }, "");
addEventListener("beforeunload", keep);

viewer.setLayer("labels");
viewer.open(scan, new Frames(scan, (index) => embedded(`frame-${index}`)), history.state?.index);
