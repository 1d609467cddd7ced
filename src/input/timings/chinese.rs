//! The Chinese words of a timings table, put into the English ones that the other readers know.

/// A word comes before any shorter one that it contains.
const WORDS: [(&str, &str); 27] = [
    ("串行 不开并行 不并行 无并行", "serial"),
    ("并行度 並行度 平行度 并行数 并行", "dop"),
    ("线程数 线程 線程 執行緒 进程数", "threads"),
    ("并发数 并发度 并发 並發 连接数 用户数 客户端数", "clients"),
    ("核数 核心数", "cores"),
    ("分区数", "partitions"),
    ("响应时间 响应 延迟 延时 时延 延遲", "latency"),
    ("百分位 分位", "percentile"),
    ("耗时 耗時 用时 时间 時間 时长", "time"),
    ("吞吐量 吞吐", "throughput"),
    ("加速比", "speedup"),
    ("每秒", "per s"),
    ("毫秒", "ms"),
    ("微秒", "us"),
    ("秒", "s"),
    ("分钟 分鐘", "min"),
    ("小时 小時", "h"),
    ("平均值 平均 均值", "mean"),
    ("中位数", "median"),
    ("最大", "max"),
    ("最小", "low"),
    ("开始 结束 日期", "date"),
    ("等待", "wait"),
    ("语句 查询 场景 用例 名称", "name"),
    ("轮次 次数 序号 第", "run"),
    ("超时 超時 失败 未完成", "timeout"),
    ("合计 总计", "total"),
];

pub fn in_english(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    let mut text = text.replace('（', "(").replace('）', ")");
    for (spellings, english) in WORDS {
        for chinese in spellings.split(' ') {
            text = text.replace(chinese, &format!(" {english} "));
        }
    }
    text.trim().to_owned()
}
