"""Messages for the player about a move that cannot be parsed or bound, in Chinese and English."""

MESSAGES = {
    "unparsed": ("没看懂这个行动。可以做的有：{actions}。", "That move is not clear. You can: {actions}."),
    "no_action": ("没有“{name}”这种行动。可以做的有：{actions}。", 'There is no action "{name}". You can: {actions}.'),
    "missing": ("“{action}”还需要说明{slot}。", "To {action}, also give {slot}."),
    "extra": ("“{action}”不需要 {name}。", "To {action} takes no {name}."),
    "bad_value": ("{name} 应为{expected}。", "{name} must be {expected}."),
    "no_words": ("“{action}”需要写出内容。", "To {action}, give the words."),
    "unknown": ("这个世界里没有叫“{name}”的{type}。", 'This world has no {type} called "{name}".'),
    "unsure": ("“{name}”指的是{candidates}吗？请说全名。", 'Does "{name}" mean {candidates}? Give the full name.'),
    "done": ("行动成功。", "Done."),
    "slot": ("{type}（{name}）", "the {type} ({name})"),
    "comma": ("、", ", "),
    "or": ("还是", " or "),
    "character": ("角色", "character"),
    "item": ("物品", "item"),
    "place": ("地点", "place"),
    "skill": ("技能", "skill"),
    "string": ("文字", "text"),
    "integer": ("整数", "whole number"),
    "number": ("数字", "number"),
    "boolean": ("真假值", "true or false"),
}
