"""How close a converted local model is to its reference implementation.

    python benchmarks/local_logits.py granite-350m

It needs the extra `local`, torch and transformers, which runs the published weights in float32.
Both read one conversation with two tools, and their logits are compared after every token.
"""

import re
import sys
from pathlib import Path

import numpy as np
import torch
import yaml
from transformers import AutoModelForCausalLM, AutoTokenizer

from whichtool.backends.local.decoding import Network
from whichtool.backends.local.models import find_model
from whichtool.backends.local.prompt import NO_DATE, Prompter
from whichtool.backends.local.weights import ensure_weights

SUPPORT = yaml.safe_load((Path(__file__).parents[1] / "tool_defs/support.yaml").read_bytes())
TOOLS = [{"type": "function", "function": tool} for tool in SUPPORT["tools"][1:3]]
CALL = '{"name": "get_server_status", "arguments": {"server_id": "srv-204"}}'
MESSAGES = [
    {"role": "system", "content": "You are the support desk of a cloud host."},
    {"role": "user", "content": "Is srv-204 up?"},
    {"role": "assistant", "content": f"<tool_call>\n{CALL}\n</tool_call>"},
    {"role": "tool", "content": '{"state": "running"}'},
    {"role": "assistant", "content": "Yes, srv-204 is running."},
    {"role": "user", "content": "How busy has its processor been since yesterday?"},
]


def main(name: str) -> None:
    model = find_model(name)
    converted = ensure_weights(model)
    system, conversation = Prompter(model, converted).prompt(MESSAGES, TOOLS)
    tokens = system + conversation
    if model.template is None:
        tokenizer = AutoTokenizer.from_pretrained(model.repository, revision=model.revision)
        theirs = tokenizer.apply_chat_template(
            MESSAGES,
            TOOLS,
            chat_template=re.sub(r"strftime_now\(.*?\)", repr(NO_DATE), tokenizer.chat_template),
            add_generation_prompt=True,
            enable_thinking=False,
        )
        print(f"the prompt's tokens are the same: {theirs['input_ids'] == tokens}")

    ours = torch.from_numpy(Network(converted, threads=0).step(tokens, 0, wanted=len(tokens)))
    reference = AutoModelForCausalLM.from_pretrained(
        model.repository, revision=model.revision, dtype=torch.float32
    )
    with torch.inference_mode():
        logits = reference(torch.tensor([tokens]), use_cache=False).logits[0]

    expected, got = logits.log_softmax(-1), ours.log_softmax(-1)
    divergence = (expected.exp() * (expected - got)).sum(-1).numpy()
    same = (logits.argmax(-1) == ours.argmax(-1)).numpy()
    print(f"same likeliest token: {same.sum()} of {len(tokens)} ({same.mean():.1%})")
    print(f"relative error of the logits: {(ours - logits).norm() / logits.norm():.1%}")
    print(f"KL divergence: mean {divergence.mean():.4f}, median {np.median(divergence):.4f} nats")


if __name__ == "__main__":
    main(*sys.argv[1:])
