"""The routes that open a run's link to others."""

from fastapi import APIRouter

from steerboard.kinds.evaluate import voting
from steerboard.runs import sharing
from steerboard.runs.sharing import Sharing

router = APIRouter()


@router.get("/runs/{run}/sharing")
def preview_sharing(run: str) -> Sharing:
    """Who can open the link, and what it shows them."""
    return sharing.preview(run)


@router.put("/runs/{run}/sharing")
def share_run(run: str) -> Sharing:
    return sharing.share(run)


@router.delete("/runs/{run}/sharing")
def stop_sharing(run: str) -> Sharing:
    return sharing.share(run, shared=False)


@router.put("/runs/{run}/voting")
def open_voting(run: str) -> Sharing:
    """The reply's `voting_key` takes the place of an evaluation's id under `/ballots`, and opens nothing else."""
    voting.open_voting(run)
    return sharing.preview(run)


@router.delete("/runs/{run}/voting")
def close_voting(run: str) -> Sharing:
    voting.open_voting(run, opened=False)
    return sharing.preview(run)
