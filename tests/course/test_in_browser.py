import pytest


@pytest.mark.browser
def test_quiz_check_and_explorer_work_by_keyboard_in_jupyterlab(tmp_path):
    from tests.jupyter import lab

    cells = [
        "from amdgpu_ra.course import check, quiz\nquiz('03.reuse')",
        "check('03.live_ins', lambda blocks, successors: [set() for _ in blocks])",
        "from amdgpu_ra.views.explorer import OccupancyExplorer\nOccupancyExplorer(vgprs=64)",
    ]
    with lab(tmp_path) as session:
        page = session.run(cells)
        quiz, check, explorer = (page.locator(".jp-OutputArea").nth(at) for at in range(3))

        reason = quiz.get_by_text("Two on the way in")
        assert not reason.is_visible()
        quiz.locator("summary").nth(1).press("Space")
        reason.wait_for()

        assert "Not yet. For a loop of two blocks" in check.inner_text()
        assert "def live_ins" not in check.inner_text()
        assert check.locator("img").count() == 1

        explorer.get_by_text("4 waves per SIMD, limited by VGPRs").wait_for()
        explorer.get_by_role("slider").first.press("ArrowRight")
        explorer.get_by_text("With 64 VGPRs or fewer, 4 would fit").wait_for()
        assert not session.errors
