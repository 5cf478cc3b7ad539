//! Stopping and continuing, from the keyboard and from inside.

use crate::pty::Step::{Enter, Foreground, Never, Press, See};
use crate::pty::{CTRL_BACKSLASH, CTRL_C, CTRL_Z, STATUS, scenes};

scenes! {
    ctrl_z_stops_the_job_and_fg_gives_it_the_terminal_again: [
        Enter("$RUN ./do ask"), See("asking"), CTRL_Z, See("Stopped"), STATUS, See("status 148"),
        Enter("fg"), See("./do ask"), Press("back\n"), See("heard back"), STATUS, See("status 0"),
    ];
    a_job_can_be_stopped_again_and_again: [
        Enter("$RUN ./do continues"), See("listening"),
        CTRL_Z, See("Stopped"), Enter("fg"), See("continued"),
        CTRL_Z, See("Stopped"), Enter("fg"), See("continued"),
        CTRL_BACKSLASH, See(" in all"), STATUS, See("status 0"),
    ];
    bg_continues_the_job_and_leaves_the_terminal_to_the_shell: [
        Enter("$RUN ./do continues"), See("listening"), CTRL_Z, See("Stopped"), Enter("bg"), See("continued"),
        Press("jobs\n"), See("Running"), Enter("kill %1"), See("./do continues"),
    ];
    a_background_job_that_reads_is_stopped_until_fg: [
        Enter("$RUN ./do ask &"), See("Stopped"), Press("fg\n"), See("fg\n"), See("./do ask"),
        Press("now\n"), See("heard now"), STATUS, See("status 0"),
    ];
    a_running_job_brought_to_the_foreground_gets_ctrl_c: [
        Enter("$RUN ./do wait &"), See("waiting"), Foreground, CTRL_C, STATUS, See("status 130"),
    ];
    a_stopped_job_can_be_killed: [
        Enter("$RUN ./do wait"), See("waiting"), CTRL_Z, See("Stopped"),
        Enter("kill %1; while kill -0 %1; do sleep 0.05; done; echo gone $?"), See("gone 0"),
    ];
    ctrl_z_stops_a_whole_pipeline: [
        Enter("$RUN ./do continues | cat"), See("listening"), CTRL_Z, See("Stopped"),
        Enter("fg"), See("continued"),
    ];
    a_calling_script_is_stopped_with_the_program: [
        Enter("sh -c '$RUN ./do editor SIGTSTP; echo then $?'"), See("editing"), CTRL_Z, See("Stopped"),
        Enter("fg"), See("editing"), Press("x"), See("key x"), See("then 0"),
    ];
    a_program_can_suspend_itself: [
        Enter("$RUN ./do editor SIGTSTP"), See("editing"), CTRL_Z, See("Stopped"),
        Enter("fg"), See("editing"), Press("x"), See("key x"), STATUS, See("status 0"),
    ];
    a_program_can_suspend_itself_with_sigstop: [
        Enter("$RUN ./do editor SIGSTOP"), See("editing"), CTRL_Z, See("Stopped"),
        Enter("fg"), See("editing"), Press("x"), See("key x"), STATUS, See("status 0"),
    ];
    a_shell_inside_has_job_control_of_its_own: [
        Enter("PS1='inner> ' $RUN bash --norc"), See("\ninner> "),
        Press("./do ask\n"), See("asking"), CTRL_Z, See("Stopped"), See("inner> "),
        Press("fg\n"), See("./do ask"), Press("back\n"), See("heard back"), See("inner> "),
        Press("./do wait\n"), See("waiting"), CTRL_C, See("inner> "),
        Press("exit 7\n"), STATUS, See("status 7"), Never("job control"), Never("process group"),
    ];
    a_plain_sh_inside_ends_cleanly: [
        Enter("PS1='inner> ' $RUN sh"), See("\ninner> "), Press("exit 7\n"), STATUS, See("status 7"),
        Never("sh: "),
    ];
}
