"""The readers that several tasks share."""

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration("reader", "table", ".table:TableReader", "CSV, TSV and .xlsx"),
        Registration("reader", "jsonl", ".jsonl:RecordReader", "JSON Lines"),
        Registration("reader", "fasttext", ".fasttext:FastTextReader", "Lines with a __label__"),
        Registration("reader", "text", ".text:TextReader", "Plain text"),
        Registration("reader", "parquet", ".jsonl:RecordReader", "Parquet"),
        Registration("reader", "folders", ".folders:FoldersReader", "A folder of texts for each label"),
        Registration("reader", "label-studio", ".label_studio:LabelStudioReader", "Label Studio's exports"),
        Registration("reader", "by-label", ".by_label:ByLabelReader", "JSON: each label's texts"),
        Registration("reader", "rasa", ".rasa:RasaReader", "Rasa's nlu.yml"),
        Registration("reader", "marked", ".marked:MarkedReader", "Fly to [Paris](city)"),
    ]
