"""The readers that several tasks share."""

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration("reader", "table", "seqfw_plugins.formats.table:TableReader", "CSV, TSV and .xlsx"),
        Registration("reader", "jsonl", "seqfw_plugins.formats.jsonl:JsonlReader", "JSON Lines"),
        Registration("reader", "fasttext", "seqfw_plugins.formats.fasttext:FastTextReader", "Lines with a __label__"),
        Registration("reader", "text", "seqfw_plugins.formats.text:TextReader", "Plain text"),
        Registration("reader", "parquet", "seqfw_plugins.formats.parquet:ParquetReader", "Parquet"),
        Registration(
            "reader", "folders", "seqfw_plugins.formats.folders:FoldersReader", "A folder of texts for each label"
        ),
        Registration(
            "reader", "label-studio", "seqfw_plugins.formats.label_studio:LabelStudioReader", "Label Studio's exports"
        ),
        Registration("reader", "by-label", "seqfw_plugins.formats.by_label:ByLabelReader", "JSON: each label's texts"),
        Registration("reader", "rasa", "seqfw_plugins.formats.rasa:RasaReader", "Rasa's nlu.yml"),
        Registration("reader", "marked", "seqfw_plugins.formats.marked:MarkedReader", "Fly to [Paris](city)"),
        Registration("reader", "inputs", "seqfw_plugins.formats.inputs:InputsReader", "For predict: JSON or Parquet"),
    ]
