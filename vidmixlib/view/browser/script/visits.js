// visits.csv, for a spreadsheet.

import { download } from "../../shared/dom.js";

/** Every visit at the level chosen with the slider, whatever has been opened since. */
export function exportVisits({ film, names, level, path }) {
  // A spreadsheet would run a cell that starts like a formula.
  const cell = (text) => `"${text.replace(/^\s*[=+\-@]|^[\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const lines = film.clusters(path[0]?.level ?? level).flatMap((cluster) => cluster.runs.map((run) => {
    const [video, start] = [film.videoAt(run[0]), film.time[run[0]]];
    const times = [start, start + film.span(run)].map((seconds) => seconds.toFixed(3));
    return [cluster.index, cell(names.of(cluster)), cell(video.name), ...times].join();
  }));
  const text = ["\ufeffscene,name,video,start,end", ...lines, ""].join("\r\n");
  download("visits.csv", "text/csv", text);
}
