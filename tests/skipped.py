"""The tests that cannot hold on this system, by reason."""

import sys

NOT_ON_WINDOWS = {
    "its input holds POSIX paths": (
        "test_the_fixture_is_read_as_harnmem_reads_it",
        "test_a_new_record_goes_to_the_shard_that_harnmem_uses",
        "test_the_fixture_is_read_as_the_plugin_reads_it",
        "test_prose_that_retires_a_whole_note_counts",
        "test_a_deleted_projects_path_comes_from_the_clients_own_files",
    ),
    "Windows allows no such file name": (
        "test_the_path_variable",
        "test_no_screen_obeys_stored_text",
        "test_odd_file_names_are_indexed_once",
        "test_a_file_name_that_is_not_utf8_is_flagged",
        "test_bytes_that_are_not_text_in_a_folder_or_an_argument_are_survived",
    ),
    "Windows limits a path to 260 characters": ("test_the_real_path_is_recovered_from_the_name_alone[project5]",),
    "Windows has no modes": (
        "test_a_move_within_the_store_keeps_bytes_mode_hook_and_id",
        "test_our_data_is_private_and_outlives_the_cache",
    ),
    "Windows cannot delete or replace what is open": (
        "test_deleting_the_cache_under_a_running_engine",
        "test_an_index_ends_whole_though_the_cache_is_deleted_under_it",
        "test_random_answers_lose_no_literal_and_no_lookalike",
        "test_the_cache_is_private_and_survives_damage_and_deletion",
        "test_a_deleted_working_folder_is_survived",
        "test_a_line_appended_during_the_swap_itself_survives",
        "test_a_burst_of_5000_events_a_touch_and_a_folder_that_returns",
    ),
    "Windows gives no time of change that a program cannot set back": (
        "test_edits_and_removals_show_at_once",
        "test_listing_is_never_stale_and_ids_outlive_the_cache",
    ),
}
NOT_ON_MACOS = {
    "macOS allows only UTF-8 file names": (
        "test_a_file_name_that_is_not_utf8_is_flagged",
        "test_bytes_that_are_not_text_in_a_folder_or_an_argument_are_survived",
    ),
}
NOT_HERE = {"win32": NOT_ON_WINDOWS, "darwin": NOT_ON_MACOS}.get(sys.platform, {})
