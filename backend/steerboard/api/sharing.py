"""The routes that open a run's link to others."""

from fastapi import APIRouter

from steerboard.service.access import sharing
from steerboard.service.access.sharing import Sharing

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
    return sharing.open_voting(run)


@router.delete("/runs/{run}/voting")
def close_voting(run: str) -> Sharing:
    return sharing.open_voting(run, opened=False)
