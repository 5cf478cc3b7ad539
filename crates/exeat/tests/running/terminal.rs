//! The program has the terminal as it would bare.

use crate::pty::Step::{Enter, Never, Press, Resize, See};
use crate::pty::{CTRL_BACKSLASH, CTRL_C, STATUS, scenes};

scenes! {
    the_terminal_has_its_size_and_a_name_that_opens_it: [
        Enter("$RUN sh -c 'test -t 0 -a -t 1 -a -t 2 && name=$(tty) && stty size < $name > $name'"),
        See("24 200\n"),
    ];
    the_program_can_make_terminals_of_its_own: [
        Enter("$RUN script -qec 'test -t 0 && echo inner $((6 * 7))' /dev/null"), See("inner 42"),
    ];
    a_resize_reaches_the_program: [
        Enter("$RUN ./do sizes"), See("listening"), Resize(50, 132), See("50 by 132"),
    ];
    a_resize_reaches_a_program_in_a_pipeline: [
        Enter("$RUN ./do sizes | cat"), See("listening"), Resize(50, 132), See("50 by 132"),
    ];
    ctrl_c_ends_the_program_and_the_shell_has_the_terminal_back: [
        Enter("$RUN ./do wait"), See("waiting"), CTRL_C, STATUS, See("status 130"), Never("exeat:"),
    ];
    ctrl_c_arrives_once: [
        Enter("$RUN ./do interrupts"), See("listening"), CTRL_C, See("interrupted"),
        CTRL_C, See("interrupted"), CTRL_BACKSLASH, See("2 in all"), STATUS, See("status 0"),
    ];
    ctrl_c_arrives_once_in_a_pipeline: [
        Enter("echo | $RUN ./do interrupts"), See("listening"), CTRL_C, See("interrupted"),
        CTRL_BACKSLASH, See("1 in all"), STATUS, See("status 0"),
    ];
    ctrl_c_stops_a_loop_at_the_prompt: [
        Enter("for n in 1 2; do $RUN ./do wait; echo after $n; done"), See("waiting"), CTRL_C,
        STATUS, See("status 130"), Never("after 1"),
    ];
    ctrl_c_stops_a_calling_scripts_loop: [
        Enter("bash -c 'for n in 1 2; do $RUN ./do wait; echo after $n; done'"), See("waiting"), CTRL_C,
        STATUS, See("status 130"), Never("after 1"),
    ];
    ctrl_c_stops_a_calling_scripts_loop_when_output_goes_to_a_file: [
        Enter("bash -c 'for n in 1 2; do $RUN ./do wait > log; echo after $n; done'"), See("waiting"), CTRL_C,
        STATUS, See("status 130"), Never("after 1"),
    ];
    a_calling_script_can_read_the_terminal_afterwards: [
        Enter("sh -c '$RUN ./do ask; ./do ask'"), See("asking"), Press("one\n"), See("heard one"),
        See("asking"), Press("two\n"), See("heard two"), STATUS, See("status 0"),
    ];
    a_password_is_read_from_the_terminal_unseen: [
        Enter("$RUN ./do password"), See("Password: "), Press("sesame\n"), See("6 letters"), Never("sesame"),
    ];
    a_password_is_read_unseen_when_input_is_a_pipe: [
        Enter("echo | $RUN ./do password"), See("Password: "), Press("sesame\n"), See("6 letters"),
        STATUS, See("status 0"), Never("sesame"), Never("Stopped"),
    ];
    a_program_at_the_end_of_a_pipeline_reads_the_terminal: [
        Enter("echo | $RUN ./do pager"), See("asking"), Press("q\n"), See("heard q"), STATUS, See("status 0"),
    ];
    a_pager_after_the_program_reads_the_terminal: [
        Enter("$RUN yes | ./do pager"), See("asking"), Press("q\n"), See("heard q"), STATUS, See("status 0"),
    ];
    a_pager_reads_the_terminal_after_the_program_has_asked_for_a_password: [
        Enter("$RUN sh -c './do password; yes' | ./do pager"), See("Password: "), Press("sesame\n"),
        See("asking"), Press("q\n"), See("heard q"), STATUS, See("status 0"),
    ];
    closing_the_terminal_ends_the_run: [Enter("$RUN sh -c 'sleep 600 & ./do wait'"), See("waiting")];
}
