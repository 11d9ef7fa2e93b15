"""What is timed, as far as its cost can depend on a size. `timing.call_of` reads these lines."""

ON_ANY_THREAD = """
GET /threads/$thread/state
GET /threads/$thread/messages
GET /threads/$thread/history
POST /threads/$thread/fork
POST /threads/$thread/cancel
GET /langgraph/threads/$thread
GET /langgraph/threads/$thread/state
POST /langgraph/threads/$thread/history
POST /langgraph/threads/$thread/copy
/status
"""
ON_AN_AGENTS_THREAD = """
GET /threads/$thread/runs
GET /threads/$thread/events
GET /threads/$thread/request
GET /langgraph/threads/$thread/runs
GET /langgraph/threads/$thread/runs/$run/join
GET /langgraph/threads/$thread/runs/$run/stream
A2A ListTasks {"contextId":"$thread"}
/context
sayso threads state $thread $server
sayso threads messages $thread $server
sayso threads history $thread $server
sayso threads runs $thread $server
sayso run Hello. --resume $thread $server
"""
AT_A_THREADS_END = """
POST /langgraph/threads/$thread/state {"values":{"messages":["Noted."]}}
POST /threads/$thread/prune
DELETE /threads/$thread
"""
ACROSS_THREADS = """
POST /threads
GET /threads
GET /threads?status=error
GET /threads?id_prefix=0
GET /approvals
GET /approvals?agent=none
GET /audit
GET /audit?actor=none
GET /usage
GET /usage?group_by=thread
GET /metrics
POST /langgraph/threads/search {}
POST /langgraph/threads/search {"sort_by":"updated_at"}
POST /langgraph/threads/search {"metadata":{"customer":"none"}}
POST /langgraph/threads/count {}
A2A ListTasks
sayso threads $server
sayso threads
sayso approvals --limit 100 $server
sayso approvals show $approval $server
sayso audit list --actor none
sayso audit export
sayso audit verify
sayso db migrate
sayso db prune --retention 90d
sayso db backup copy.db --force
"""
ONE_OF_EACH_RECORD = """
POST /memories {"content":"$text"}
PUT /langgraph/store/items {"namespace":["shelf","$number"],"key":"k","value":{"n":$number}}
POST /langgraph/assistants {"graph_id":"shop"}
PUT /graphs/graph$number {"source":"START -> step -> END","mock":true}
POST /langgraph/runs/crons {"assistant_id":"shop","schedule":"0 0 29 2 *",\
"input":{"messages":["Go."]}}
"""
ACROSS_RECORDS = """
GET /memories
GET /memories?q=flour
POST /memory-consolidations
POST /langgraph/store/items/search {"filter":{"n":-1}}
POST /langgraph/store/namespaces {}
POST /langgraph/assistants/search {}
POST /langgraph/runs/crons/search {}
GET /graphs
GET /agents
MCP tools/list
sayso graphs list $server
sayso assistants $server
"""
ACROSS_TOOLS = """
GET /tools
GET /tools?q=store
POST /tools/refresh
GET /agents
/tools
sayso tools $server
"""
