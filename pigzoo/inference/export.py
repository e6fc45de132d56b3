from ..models.factory import load as load_source
