"""Every action of the node-stats panel."""

from orttui.ui.actions import Action, for_task

STATS_ACTIONS: tuple[Action, ...] = (
    *for_task(
        "Model and file",
        Action("stats_model", "m", "Pick a model", "model"),
        Action("stats_file", "s", "Pick a stats file, or none", "stats"),
        Action("stats_graph", "b", "Switch between the raw and the basic graph", "graph"),
        Action("stats_options", "o", "Options: mode, inputs, session options, Python", "options"),
        Action("stats_details", "i,enter", "Show all findings", "info"),
        Action("stats_cancel", "x", "Cancel what onnxruntime is doing", "cancel"),
        Action("stats_leave", "escape", "Clear the search, or leave the panel", "back"),
    ),
    *for_task(
        "New stats",
        Action("stats_generate", "r", "Regenerate the stats, and show them", "regen"),
        Action("stats_mode", "n", "Next mode: uniform, estimate, measured", "mode"),
        Action("stats_write", "w", "Write the regenerated stats, after seeing the margins and the diff", "write"),
        Action("stats_rewrite", "c", "Rewrite the stats file clean, after a diff", "clean"),
        Action("stats_carry_over", "a", "Carry the costs of likely renames over, after a diff", "carry over"),
        Action("stats_side", "d", "Show the file's or the regenerated costs in the plot and table"),
        Action("stats_verify", "v", "Verify on the real CUDA provider", "verify"),
        Action("stats_tests", "t", "Run the partitioning tests of this build", "tests"),
    ),
    *for_task(
        "The limit",
        Action("stats_memory", "M", "Give the sizes of the inputs, and the GPU memory that you have", "memory"),
        Action("stats_limit", "equals_sign", "Type a limit, such as 4G", "limit"),
        Action("stats_lower", "left,h", "Lower the limit by a step"),
        Action("stats_raise", "right,l", "Raise the limit by a step"),
        Action("stats_lower_much", "shift+left,H", "Lower the limit by ten steps"),
        Action("stats_raise_much", "shift+right,L", "Raise the limit by ten steps"),
        Action("stats_layers", "N", "Set the limit that puts the first N layers on the GPU", "layers"),
        Action("stats_fewer_layers", "left_square_bracket", "One layer fewer on the GPU"),
        Action("stats_more_layers", "right_square_bracket", "One layer more on the GPU"),
        Action("stats_through_row", "space", "Set the limit that just holds this node or layer"),
        Action("stats_smallest", "z", "Set the smallest limit that offloads nothing"),
        Action("stats_expect", "e", "Expect your limit to fit, or to offload"),
        Action("stats_copy", "y", "Copy the Python that opens this session", "copy"),
        Action("stats_assignment", "Y", "Show the same layers as an assignment by name"),
    ),
    *for_task(
        "The table",
        Action("stats_group", "tab", "List nodes, layers or operators", "group"),
        Action("stats_filter", "slash", "Find by name, op, missing, orphan, low, cpu, cuda, offloaded", "find"),
        Action("stats_sort", "S", "Sort nodes by order or by cost"),
        Action("stats_to_cut", "f", "Go to the node that crosses the limit"),
    ),
)
