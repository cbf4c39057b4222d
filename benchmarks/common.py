"""What the benchmarks share: seeded words and texts, timing, a loopback load client, and the report's lines."""

import json
import random
import selectors
import socket
import time
from dataclasses import dataclass, field
from functools import cache

from tests.helpers import SAMPLE_CONFIG, write_files

_SUBJECTS = "少年 掌柜 母亲 师父 经理 医生 邻居 将军 女孩 记者 司机 老师 同事 律师 厨师 队长".split()
_TIME_PHRASES = "第二天 深夜 三年后 清晨 那天下午 会议结束后 大雨中 多年以前 开业当天 临走之前".split()
_LOCATION_PHRASES = "在山门外 在医院门口 在办公室里 在老街尽头 在车站 在宴会上 在河边 在仓库里 在书房 在市场".split()
_VERBS = "发现 收到 藏起 想起 拒绝 找回 交出 认出 烧掉 带走 修好 打开 留下 整理 错过 记录".split()
_OBJECTS = (
    "一封旧信 父亲的遗嘱 那份合同 家传的玉佩 丢失的账本 一张照片 修仙的秘籍 最后的机会 公司的印章 "
    "逆袭的计划 陌生的号码 一把钥匙 复仇的名单 当年的真相 所有的积蓄 一段录音"
).split()
_CLOSING_CLAUSES = (
    "却没有告诉任何人 心里已经有了主意 众人都愣住了 事情从此变得不同 谁也不敢再说话 脸上露出了笑容 "
    "只好重新开始 于是决定留下来 这才明白对方的用意 转身走进了人群"
).split()


def generate_text(length, seed=0):
    """Harmless Chinese prose of exactly `length` characters."""
    rng, parts, size = random.Random(seed), [], 0
    while size < length:
        when, who, where, verb, item, end = map(
            rng.choice, (_TIME_PHRASES, _SUBJECTS, _LOCATION_PHRASES, _VERBS, _OBJECTS, _CLOSING_CLAUSES)
        )
        parts.append(f"{when}，{who}{where}{verb}了{item}，{end}。")
        size += len(parts[-1])
    return "".join(parts)[: length - 1] + "。"


def generate_texts(count, length=200):
    return [generate_text(length, seed) for seed in range(count)]


@cache
def _get_common_characters():
    """The 3,755 common characters of GB 2312."""
    codes = ((row, cell) for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF))
    return [bytes(code).decode("gb2312") for code in codes if code < (0xD7, 0xFA)]


def generate_words(count, lengths=(2, 3, 4, 4, 5, 6), seed=1):
    """Distinct made-up words of common characters. Each length is drawn from `lengths`."""
    rng, words = random.Random(seed), {}
    while len(words) < count:
        words["".join(rng.choices(_get_common_characters(), k=rng.choice(lengths)))] = None
    return list(words)


def write_config(directory, risk_words, disguises=True, extra_yaml=""):
    """Write the sample policy with `risk_words` in a file, followed by `extra_yaml`. Return the config's path."""
    word_list_yaml = f"  risk_word_files: [words.txt]\n  disguises: {str(disguises).lower()}\n"
    config = SAMPLE_CONFIG.replace("  risk_words: [赌博, 代开发票]\n", word_list_yaml) + extra_yaml
    return write_files(directory, config, {"words.txt": "\n".join(risk_words)})


def make_naive_matcher(risk_words):
    """The usual way to check a word list."""
    return lambda content: [word for word in risk_words if word in content]


def measure_best_time(function, inputs, rounds=5, clock=time.process_time):
    """Seconds for one call of `function`, from the quickest of several rounds over all of `inputs`."""
    best = float("inf")
    for _ in range(rounds):
        started = clock()
        for value in inputs:
            function(value)
        best = min(best, clock() - started)
    return best / len(inputs)


@dataclass
class LoadResult:
    elapsed_seconds: float = 0.0
    latencies: list = field(default_factory=list)
    # (status, body) of every request that was answered
    responses: list = field(default_factory=list)

    @property
    def requests_per_second(self):
        """Requests a second. Every one must have been answered 200."""
        failed = [reply for reply in self.responses if reply[0] != 200]
        assert self.responses and not failed, f"{len(failed)} requests failed: {failed[:1]}"
        return len(self.responses) / self.elapsed_seconds

    def get_latency_quantile(self, quantile=0.5):
        return sorted(self.latencies)[int(quantile * (len(self.latencies) - 1))]


def run_load_test(port, path, bodies, count, client_count=32, headers=None, timeout_seconds=120, on_response=None):
    """POST `count` requests, cycling through `bodies`, over `client_count` keep-alive loopback connections.

    It ends when the server closes every connection, or after `timeout_seconds`. Responses need a Content-Length.
    """
    extra = "".join(f"{name}: {value}\r\n" for name, value in (headers or {}).items())
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n{extra}Content-Length: "
    encoded = (json.dumps(body, ensure_ascii=False).encode() for body in bodies)
    requests = [head.encode() + b"%d\r\n\r\n%s" % (len(body), body) for body in encoded]
    result, sent, state = LoadResult(), 0, {}
    with selectors.DefaultSelector() as selector:

        def send_or_close(connection, should_continue=True):
            nonlocal sent
            try:
                if should_continue and sent < count:
                    state[connection] = [b"", time.perf_counter()]
                    connection.sendall(requests[sent % len(requests)])
                    sent += 1
                    return
            except OSError:
                pass
            selector.unregister(connection)
            connection.close()

        connections = [socket.create_connection(("127.0.0.1", port)) for _ in range(client_count)]
        started = time.perf_counter()
        for connection in connections:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            selector.register(connection, selectors.EVENT_READ)
            send_or_close(connection)
        while selector.get_map():
            is_timed_out = time.perf_counter() - started > timeout_seconds
            for key in list(selector.get_map().values()) if is_timed_out else [key for key, _ in selector.select(1)]:
                chunk = b"" if is_timed_out else _receive_chunk(key.fileobj)
                pending = state[key.fileobj]
                pending[0] += chunk
                if reply := _parse_complete_response(pending[0]):
                    result.latencies.append(time.perf_counter() - pending[1])
                    result.responses.append(reply)
                    if on_response:
                        on_response(result)
                if reply or not chunk:
                    send_or_close(key.fileobj, should_continue=bool(chunk))
        result.elapsed_seconds = time.perf_counter() - started
    return result


def _receive_chunk(connection):
    try:
        return connection.recv(1 << 18)
    except OSError:
        return b""


def _parse_complete_response(data):
    head, separator, body = data.partition(b"\r\n\r\n")
    if separator:
        length = int(head.lower().partition(b"content-length:")[2].partition(b"\r\n")[0])
        if len(body) >= length:
            return int(head[9:12]), body
    return None


def print_metric(name, value, target=None):
    """Print one line. `target`, such as ">= 50" or "<= 3", is compared with `value`."""
    verdict = ""
    if target:
        sign, bound = target.split()[:2]
        is_met = value >= float(bound) if sign.startswith(">") else value <= float(bound)
        verdict = f"  target {target}: {'met' if is_met else 'MISSED'}"
    text = value if isinstance(value, str) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    print(f"{name:<78}{text:>9}{verdict}", flush=True)
