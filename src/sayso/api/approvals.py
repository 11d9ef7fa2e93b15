from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Response
from sse_starlette import EventSourceResponse

from sayso.api.guarded import Caller, needs
from sayso.api.parameters import LARGEST_ID, Cursor, Limit, Order
from sayso.api.problems import documented
from sayso.api.streaming import EVENT_RESPONSES, as_sse
from sayso.domain.approvals import Approval, ApprovalFilter, Decision, OutcomeReport
from sayso.domain.events import Frame
from sayso.domain.records import Page

router = APIRouter(prefix="/approvals", tags=["approvals"])

Wanted = Annotated[ApprovalFilter, Depends()]


@router.get("", openapi_extra=needs("approval"))
async def list_approvals(
    caller: Caller,
    wanted: Wanted,
    cursor: Cursor = None,
    limit: Limit = 100,
    order: Order = "oldest",
) -> Page[Approval]:
    """Across threads. `pending` and `unknown` are the ones that need a person."""
    return await caller.service.inbox.page(
        caller.sender, wanted, cursor=cursor, limit=limit, newest_first=order == "newest"
    )


@router.get(
    "/events",
    response_class=EventSourceResponse,
    responses=EVENT_RESPONSES,
    openapi_extra=needs("approval"),
)
async def follow_approvals(
    caller: Caller,
    wanted: Wanted,
    last_event_id: Annotated[int | None, Header(ge=0, le=LARGEST_ID)] = None,
) -> Response:
    """An `approval` event for each that changes from now on, or since `Last-Event-ID`."""
    audit = caller.service.audit
    after = await audit.head() if last_event_id is None else last_event_id

    async def while_allowed() -> AsyncIterator[list[Frame]]:
        async for frames in audit.feed(caller.sender, wanted, after=after):
            if not await caller.is_still_signed_in():
                return
            yield frames

    return as_sse(caller, while_allowed(), after=after, tells_start=True)


@router.get("/{approval_id}", responses=documented(404), openapi_extra=needs("approval"))
async def get_approval(caller: Caller, approval_id: str) -> Approval:
    return await caller.service.inbox.get(caller.sender, approval_id)


@router.post(
    "/{approval_id}/decision", responses=documented(404, 409, 429), openapi_extra=needs("approval")
)
async def decide(caller: Caller, approval_id: str, body: Decision) -> Approval:
    """The same decision as on the thread, without the stream."""
    return await caller.service.inbox.decide(caller.sender, approval_id, body)


@router.post(
    "/{approval_id}/outcome", responses=documented(404, 409), openapi_extra=needs("approval")
)
async def record_outcome(caller: Caller, approval_id: str, body: OutcomeReport) -> Approval:
    """Records what became of an `unknown` call. The model is told with the next message."""
    return await caller.service.inbox.record_outcome(caller.sender, approval_id, body)
