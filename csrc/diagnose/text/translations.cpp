#include "diagnose/text/translations.hpp"

#include "diagnose/text/pattern.hpp"
#include "diagnose/text/phrase_index.hpp"
#include "util/text.hpp"

namespace torchmend::logs {
namespace {

struct Phrase {
  std::string_view english;
  std::string_view patterns;  // one for each language, with | between them
};

// What gcc, binutils, glibc and Windows print. MSVC needs none: its messages are numbered.
constexpr Phrase kPhrases[] = {
    {"No such file or directory",
     "Datei oder Verzeichnis nicht gefunden|Aucun fichier ou dossier de ce|"
     "No existe el fichero o el directorio|No existe el archivo o el directorio|"
     "そのようなファイルやディレクトリはありません|Нет такого файла или "
     "каталога|没有那个文件或目录|"
     "沒有此一檔案或目錄|Filen eller katalogen finns inte|Немає такого файла або каталогу|"
     "Böyle bir dosya ya da dizin yok|Arquivo ou diretório inexistente|"
     "Arquivo ou diretório não encontrado|Ficheiro ou pasta inexistente|"
     "File o directory non esistente|Không có tập tin hoặc thư mục như vậy|"
     "Bestand of map bestaat niet|그런 파일이나 디렉터리가 없습니다|"
     "Nie ma takiego pliku ani katalogu|No file or directory"},
    {"Permission denied",
     "Keine Berechtigung|Permission non accordée|Permiso denegado|許可がありません|"
     "Отказано в доступе|权限不够|拒絕不符權限的操作|Åtkomst nekas|Відмовлено у доступі|"
     "Erişim engellendi|Permissão negada|Permesso negato|Toegang geweigerd|허가 거부|Brak dostępu"},
    {"No space left on device",
     "Auf dem Gerät ist kein Speicherplatz mehr verfügbar|"
     "Aucun espace disponible sur le périphérique|No queda espacio en el dispositivo|"
     "デバイスに空き領域がありません|На устройстве не осталось свободного места|设备上没有空间|"
     "裝置上已無多餘空間|Enheten är full|Недостатньо місця на пристрої|Aygıt üzerinde boş yer yok|"
     "Não há espaço disponível no dispositivo|Spazio esaurito sul device|"
     "장치에 남은 공간이 없음|Brak miejsca na urządzeniu"},
    {"Killed ",
     "Getötet|Processus arrêté|Terminado (killed)|強制終了|Убито|已杀死|強制結束|Dödad|Вбито|"
     "Süreç durduruldu|Ucciso|죽었음|Unicestwiony"},
    {"cannot open shared object file",
     "Kann die Shared-Object-Datei nicht öffnen|Ne peut ouvrir le fichier d'objet partagé|"
     "no se puede abrir el fichero del objeto compartido|共有オブジェクトファイルを開けません|"
     "невозможно открыть разделяемый объектный файл|无法打开共享对象文件|無法開啟共用物件|"
     "kan inte öppna delad objektfil|não é possível abrir arquivo compartilhado|"
     "impossibile aprire il file oggetto condiviso|동적 오브젝트 파일을 열 수 없습니다"},
    {"cannot find -l{0}",
     "kann -l{w} nicht finden|ne peut pas trouver -l{w}|ne peut trouver -l{w}|"
     "no se puede encontrar -l{w}|невозможно найти -l{w}|找不到 -l{w}|kan inte hitta -l{w}|"
     "не вдалося знайти -l{w}|não foi possível localizar -l{w}|impossibile trovare -l{w}|"
     "không tìm thấy -l{w}"},
    {"cannot find {0}",
     "{w} が見つかりません|{w} kann nicht gefunden werden|{w} bulunamadı|ne peut pas trouver {w}|"
     "no se puede encontrar {w}|невозможно найти {w}|ld: 找不到 {w}"},
    {"undefined reference to `{0}`",
     "Nicht definierter Verweis auf {w}|undefinierter Verweis auf {w}|référence indéfinie vers {w}|"
     "referencia a {w} sin definir|неопределённая ссылка на {w}|невизначене посилання {w}|"
     "referência não definida para {w}|{w} に対する定義されていない参照です|{w}未定义的引用"},
    {"file format not recognized",
     "format de fichier non reconnu|формат файла не распознан|不可识别的文件格式|"
     "Dateiformat nicht erkannt|no se reconoce el formato del fichero"},
    {"file truncated",
     "fichier tronqué|файл усечён|文件被截断|Datei abgeschnitten|fichero truncado"},
    {"`{0}` was not declared in this scope",
     "{w} wurde in diesem Gültigkeitsbereich nicht definiert|{w} wurde nicht deklariert|"
     "{w} n'a pas été déclaré|{w} no se declaró en este ámbito|{w} no se ha declarado|"
     "нет декларации {w}|{w} не был декларирован|{w}在此作用域中尚未声明|{w}未声明|"
     "{w} 在此作用欄位中尚未宣告|{w} deklarerades inte|{w} har inte deklarerats|"
     "{w} bu etki alanında bildirilmemiş|{w} chưa được khai báo"},
    {"`{0}` is not a member of `{1}`",
     "{w} ist kein Element von {w}|{w} in Namensbereich {w} bezeichnet keinen Typ|"
     "{w} n'est pas un membre de {w}|{w} dans l'espace de noms {w} ne nomme pas un type|"
     "{w} no es un miembro de {w}|{w} en el espacio de nombres {w} no nombra un tipo|"
     "{w} не является элементом {w}|{w} в пространстве имен {w} не именует тип|"
     "{w}不是{w}的成员|{w}不是命名空间{w}中的一个类型名|{w} 不是 {w} 的成員|"
     "{w} är inte en medlem av {w}|{w} i namnrymden {w} är inte namnet på en typ"},
    {"`{0}` does not name a type",
     "{w} bezeichnet keinen Typ|{w} ne nomme pas un type|{w} no nombra a un tipo|"
     "{w} не является именем типа|{w}不是一个类型名|{w} 沒有命名一個類型|"
     "{w} är inte namnet på en typ|{w} bir türü isimlendirmiyor"},
    {"has no member named",
     "hat kein Element namens|n'a pas de membre nommé|не содержит элемента с именем|"
     "har ingen medlem med namnet|no tiene un miembro llamado"},
    {"unrecognized command-line option `{0}`",
     "nicht erkannte Kommandozeilenoption {w}|{w} non reconnue sur la ligne|"
     "okänd kommandoradsflagga {w}|no se reconoce la opción de línea de órdenes {w}"},
    {"cannot execute `{0}`",
     "{w} kann nicht ausgeführt werden|ne peut exécuter {w}|det går inte att köra {w}|"
     "не вдалося виконати {w}|no se puede ejecutar {w}"},
    {"parameter packs not expanded",
     "Parameterbündel nicht mit|les paquets de paramètres ne sont pas étendus|"
     "no se expanden los paquetes de parámetro|packs параметров не расширены|参数包未能在|"
     "parameterpaket expanderas inte"},
    {"`{0}` is not recognized as an internal or external command",
     "{w} 不是内部或外部命令|Der Befehl {w} ist entweder falsch geschrieben|"
     "{w} n'est pas reconnu en tant que commande|{w} no se reconoce como un comando|"
     "{w} не является внутренней или внешней|{w} は、内部コマンドまたは外部コマンド"},
    {"command not found",
     "未找到命令|Kommando nicht gefunden|commande introuvable|"
     "orden no encontrada|команда не найдена|コマンドが見つかりません"},
};

struct Translation {
  std::string pattern;
  std::string_view english;
};

const std::vector<Translation>& translations() {
  static const auto all = [] {
    std::vector<Translation> rows;
    for (const auto& phrase : kPhrases) {
      for (auto& pattern : split(phrase.patterns, "|")) {
        rows.push_back({std::move(pattern), phrase.english});
      }
    }
    return rows;
  }();
  return all;
}

}  // namespace

std::vector<std::string_view> translated_phrases() {
  std::vector<std::string_view> phrases;
  for (const auto& row : translations()) phrases.push_back(leading_phrase(row.pattern));
  return phrases;
}

std::string in_english(std::string text) {
  static const PhraseIndex index(translated_phrases());
  for (const auto candidate : index.phrases_in(text)) {
    const auto& row = translations()[candidate];
    if (const auto match = find_pattern(text, row.pattern)) {
      // A word at the end of a pattern has lost its punctuation, which rules may depend on.
      const auto end = match->end - (text[match->end - 1] == ':' ? 1 : 0);
      text.replace(match->begin, end - match->begin, match->fill(row.english));
    }
  }
  return text;
}

}  // namespace torchmend::logs
