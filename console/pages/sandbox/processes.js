import { change, getAll, path } from "../../lib/api.js";
import { code, link } from "../../lib/dom.js";
import { commandLine } from "../../lib/format.js";
import { sandboxPlace } from "../../lib/places.js";
import { menuButton } from "../../ui/controls.js";
import { card, empty } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { table } from "../../ui/table.js";
import { whileRunning } from "./running.js";

/** @type {(id: string, process: Process) => Action[]} */
function actionsOf(id, process) {
  const target = path`v1/sandboxes/${id}/processes/${process.process_id}`;
  return [
    {
      label: "Interrupt (SIGINT)",
      icon: "pause",
      run: () => change("POST", `${target}:signal`, { signal: 2 }),
    },
    {
      label: "Terminate (SIGTERM)",
      icon: "stop",
      run: () => change("POST", `${target}:signal`, { signal: 15 }),
    },
    {
      label: "Kill with its children",
      icon: "close",
      danger: true,
      run: () => change("POST", `${target}:kill`),
    },
  ];
}

/** @param {SandboxVisit} visit */
export const processesTab = (visit) =>
  whileRunning(visit, "to list its processes", (signal) => {
    const { id } = visit.sandbox;

    /** @type {import("../../ui/table.js").Column<Process>[]} */
    const columns = [
      { title: "PID", style: "end", cell: (process) => process.pid },
      {
        title: "Command",
        style: "main wrap",
        cell: (process) => code(commandLine(process.command)),
      },
      { title: "User", style: "extra clip", cell: (process) => process.user },
      { title: "Folder", style: "extra clip", cell: (process) => code(process.cwd) },
      {
        title: "Actions",
        style: "actions",
        cell: (process) => menuButton(`Actions for process ${process.pid}`, actionsOf(id, process)),
      },
    ];
    const list = table({
      label: "Processes",
      columns,
      key: (process) => process.process_id,
      empty: () =>
        empty("list", "No command is running", [
          "This lists what was started through the API, such as a ",
          link(sandboxPlace(id, "terminal"), "terminal"),
          " or ",
          code("berth exec"),
          ".",
        ]),
    });
    return card(
      null,
      null,
      live(signal, 2000, list.element, async () =>
        list.show(await getAll(path`v1/sandboxes/${id}/processes`, signal, 10_000)),
      ),
    );
  });
