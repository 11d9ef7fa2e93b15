"""zlib for what is stored. Most values are short, and mostly names that every other one has too."""

import zlib

# Part of the storage format: stored bytes refer to positions in it, so it can never change.
_COMMON = (
    b' tool_start {"type":"tool_start","tool_call_id":"call_","tool_name":"","args":{'
    b' tool_end {"type":"tool_end","status":"succeeded","result":"","duration_ms":'
    b' usage {"type":"usage","usage":{"calls":1,"unreported_calls":0,"input_tokens":'
    b',"output_tokens":,"cache_read_tokens":null,"cache_write_tokens":null,"cost_usd":0.000'
    b' done {"type":"done","reason":"complete"}\n'
    b' token {"type":"token","content":"","message_id":"'
    b"\xbclangchain_core.messages.tool\xabToolMessage\x89\xa7content"
    b"\xa6status\xa9succeeded\xa9malformed\xc2\xa4type\xa4tool\xa4name"
    b"\xactool_call_id\xa8artifact\xc0\xa6status\xa7success\xb3model_validate_json"
    b"\xb4branch:to:safe_tools\xb2branch:to:approval\xb6branch:to:effect_tools"
    b"\xaasafe_tools\xa8approval\xaceffect_tools\xa4args\xa4type\xa9tool_call"
    b"\x05\x94\xbalangchain_core.messages.ai\xa9AIMessage\x89\xa7content"
    b"\xa9anthropic\xabstop_reason\xa8end_turn\xa8tool_use\xadstop_sequence\xc0"
    b"\xb1additional_kwargs\x80\xb1response_metadata\x84\xaemodel_provider\xa6openai"
    b"\xadfinish_reason\xa4stop\xb8normalized_finish_reason\xa4stop\xaamodel_name"
    b"\xa4type\xa2ai\xa4name\xc0\xa2id\xd9$"
    b"\xaatool_calls\x90\xb2invalid_tool_calls\x90\xaeusage_metadata\x85\xacinput_tokens"
    b"\xadoutput_tokens\xactotal_tokens\xaacache_read\xaecache_creation\xa9reasoning"
    b"\xb3input_token_details\x80\xb4output_token_details\x80\xb3model_validate_json"
    b"\x05\x94\xbdlangchain_core.messages.human\xacHumanMessage\x86\xa7content"
    b"\xb1additional_kwargs\x80\xb1response_metadata\x80\xa4type\xa5human\xa4name\xc0\xa2id\xd9$"
    b"\x87\xa1v\x04\xa2ts\xd9 20+00:00\xa2id\xd9$"
    b"\xaechannel_values\x81\xa9__start__\x81\xa8messages\x91"
    b"\xaechannel_values\x81\xafbranch:to:agent\xc0"
    b"\xb0channel_versions\x83\xa9__start__\xb30000000\xa8messages\xb30000000"
    b"\xadversions_seen\x83\xa9__input__\x80\xa9__start__\x81\xa9__start__\xb30000000"
    b"\xa5agent\x81\xafbranch:to:agent\xb30000000"
    b"\xb0updated_channels\x92\xafbranch:to:agent\xa8messages"
)


def compress(data: bytes) -> bytes:
    packer = zlib.compressobj(1, zdict=_COMMON)
    return packer.compress(data) + packer.flush()


def decompress(data: bytes) -> bytes:
    unpacker = zlib.decompressobj(zdict=_COMMON)
    whole = unpacker.decompress(data)
    if not unpacker.eof:  # the checksum is at the end
        raise zlib.error("a stored value is cut short")
    return whole
