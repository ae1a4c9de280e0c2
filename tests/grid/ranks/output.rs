//! The logs of many ranks.

use rove_protocol::rest::Job;
use rove_test_cli::grid::Grid;

use super::words;

#[test]
fn the_lines_of_256_ranks_are_whole_and_can_be_read_by_rank_and_offset() {
    let grid = Grid::new(&["a", "b"]);
    grid.write("in.txt", "only for rank 0\n");
    let id = grid.submit(
        "act",
        &words("-n 256 --stdin in.txt"),
        &words("flood 50 stdin complain oh"),
    );
    let followed = grid.rove(&["logs", "-f", &id]);
    let job: Job = grid.json(&["wait", &id]);
    assert_eq!(
        job.placement
            .iter()
            .map(|it| it.ranks.len())
            .collect::<Vec<_>>(),
        [128, 128]
    );

    let flood: String = (0..50).map(|line| format!("{line:063}\n")).collect();
    let whole = flood.repeat(256) + "only for rank 0\n";
    assert_eq!(
        super::sorted_lines(&followed.stdout),
        super::sorted_lines(&whole)
    );
    assert_eq!(followed.stderr, "oh\n".repeat(256));
    let get = |query: &str| grid.curl(&format!("/jobs/{id}/logs?{query}"), &[]);
    assert_eq!(get("offset=300001").body, followed.stdout[300001..]);
    assert_eq!(get("rank=255&offset=70&follow=true").body, flood[70..]);
    assert_eq!(get("rank=7&stream=stderr").body, "oh\n");
    assert_eq!(grid.rank_log(&id, 0), flood + "only for rank 0\n");
    get("rank=256").is_problem(400, "bad_request", "its last is 255");
}
