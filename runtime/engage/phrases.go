package engage

import (
	"cmp"
	"strings"
	"sync"
)

// A cue is a set of signs that a word or a message gives.
type cue uint32

const (
	plain      cue = 1 << iota // says nothing of the subject
	filler                     // may open a message before its substance
	padding                    // may stand beside thanks or a request for quiet
	thanks                     // of a message: there is nothing else in it
	hush                       // likewise
	responds                   // opens a response to something
	leans                      // opens a question that depends on the last speaker's words
	question                   // asks
	request                    // opens an order, or what one says to a listener
	you                        // has one listener in mind
	toRoom                     // turns to everyone
	social                     // rhetoric, a poll or small talk
	catchUp                    // asks for the news
	withdrawn                  // takes a question back
	wonders                    // shares a question without answering it
	corrects                   // says that an answer was wrong
	denies                     // opens with "no"
	predicate                  // follows a name that is talked about
	governs                    // precedes a name that is talked about
	particular                 // tells two questions on one subject apart
	asksTime                   // asks when
	asksAmount                 // asks for a number
	tellsTime                  // says when
	command                    // "!help": an order to some other bot
	label                      // opens with an unknown word that could be a name
	namesBot
	namesOther
	aboutBot
)

// phrases give each cue, in English and Chinese. Apostrophes are left out. "^"
// ties a phrase to the start of a clause, and "$" to its end.
var phrases = []struct {
	cue  cue
	list string
}{
	{plain, `a|an|the|and|or|but|if|so|as|of|to|in|on|at|by|for|from|with|about|into|than|then|that|this|these|those|there|here|up|out|
		i|me|my|im|ive|ill|id|he|him|his|she|her|it|its|we|us|our|weve|they|them|their|thats|theres|am|is|are|was|were|be|been|do|does|did|
		have|has|had|can|could|would|should|shall|will|might|must|dont|doesnt|didnt|cant|wont|isnt|not|just|very|too|also|any|some|all|
		what|whats|when|whens|where|wheres|which|who|whos|whose|why|how|hows|much|many|long|get|got|go|going|know|knows|remember|say|said|tell|
		still|again|yet|now|already|currently|exactly|actually|end up|use|using|need|like|one|thing|supposed|decide|decided|choose|chose|pick|picked|happen|happens|happening|
		的|了|是|在|和|就|都|也|我|他|她|它|们|咱|这|那|个|有|没|不|还|要|到|给|把|被|用|啊|呀|吧|来着|知道|记得|一下|现在|已经|目前|群里|最后|可以|定`},
	{filler, `hey|hi|hello|yo|oh|ah|ahh|hm|hmm|um|well|so|please|pls|sorry|btw|also|and|yes|yeah|yep|no|nope|lol|haha|wait|right|actually|
		anyway|quick question|question|morning$|good morning|interesting|sure|你好|您好|嗨|喂|哎|哦|噢|嗯|请问|请|麻烦|对了|那|另外|问一下|问下|哈哈`},
	{padding, `a lot|so much|very much|for that|for the help|for your help|for now|for a while|for a bit|now|just|that|thats|it|all|man|mate|bot|
		can you|could you|will you|would you|you|very|really|了|啦|啊|呀|吧|哈|你|先|太|非常|一点|点|一下|一会儿|一会|暂时|好吗|机器人`},
	{thanks, `thanks|thank you|thankyou|thx|thanx|ty|cheers|ok|okay|k|kk|got it|gotcha|great|cool|nice|perfect|awesome|understood|noted|
		makes sense|i see|will do|sounds good|good to know|that helps|that worked|helpful|alright|appreciated|lol|haha|brb|
		谢谢|多谢|感谢|谢了|谢啦|好的|^好$|好嘞|收到|明白|了解|懂了|知道了|辛苦|^行$|太好了|哈哈`},
	{hush, `be quiet|keep quiet|stay quiet|quiet|shut up|shush|hush|stfu|be silent|stay silent|stop talking|stop replying|stop responding|stop answering|
		dont talk|dont reply|dont speak|do not reply|pipe down|mute yourself|别说话|不要说话|别说了|闭嘴|安静|保持安静|别吵|别插嘴|别插话|不要插话|别回复|不要回复`},
	{responds, `yes|yeah|yea|yep|yup|no|nope|nah|ok|okay|oh|ah|ahh|thanks|thank you|thx|thanx|cool|right|sure|true|but|and|so|then|well|that|thats|
		it|its|what about|how about|why|对|是的|不是|没有|好|嗯|哦|那|但|可是|所以|然后|还有|为什么|谢谢`},
	{leans, `but|then|why$|why so|why is that|what about|how about|what if|is that|is it|isnt|does that|how is that|但|可是|所以|然后|为什么$|为啥$`},
	{question, `^what is|^whats|^what are|^what was|^what did|^what do|^what does|^what time|^what changed|^what happened|^when is|^whens|^when does|^when do|^when did|
		^where is|^wheres|^where are|^where do|^where can|^who is|^whos|^who has|^who owns|^how do|^how can|^how many|^how much|^is there|
		does anyone|did anyone|anyone know|anybody know|anyone remember|can anyone|can someone|^can you|^could you|catch me up|
		吗$|么$|呢$|什么|啥|谁|哪里|哪儿|哪个|哪些|哪天|哪$|几点|几号|多少|多久|怎么|如何|是不是|有没有|请问|了没$`},
	{request, `please|pls|can you|could you|would you|will you|do you|did you|are you|have you|is it|is there|is that|is this|is the|does it|does the|
		tell|show|give|find|list|summarize|summarise|explain|remind|help|write|draft|check|translate|search|look|make|try|
		帮|请|麻烦|总结|查|告诉|提醒|翻译|解释|列|写|说说|说一下`},
	{you, `you|your|youre|youve|yours|u|ur|你|您`},
	{toRoom, `anyone|anybody|someone|somebody|everyone|everybody|guys|folks|yall|you all|any of you|hi all|hey all|hi team|hey team|^team$|@here|@channel|@all|
		大家|各位|有人|有谁|谁知道|谁记得|哪位|你们|所有人`},
	{social, `should we|shall we|should i|can we|could we|do we want|do we really|why dont we|why not|thoughts|opinions|you think|people think|everyone think|prefer|favorite|favourite|
		who wants|whos up|whos in$|up for|anyone want|anyone else|anyone free|any objections|ok with|vote|feel about|better|can someone review|volunteer|
		work for everyone|work for you|works for everyone|would you all|who doesnt|who wouldnt|surprised|
		who cares|who knew|who knows$|who needs|why would|why do we even|why is it always|how hard|could go wrong|could possibly|the point|seriously|kidding|on earth|the hell|even$|ever|
		right$|isnt it|arent we|^really$|so what|since when|how are|hows it going|hows everyone|how was|whats up|weekend|lunch$|coffee|
		觉得|认为|怎么看|怎么样|要不要|好不好|还是|谁想|谁要|有人想|有人要|一起|投票|意见|so quiet|very quiet|really quiet|quiet day|quiet week|quiet today|太安静|非常安静|同意|谁会|谁不|哪次|难道|没什么|什么都|谁都|不怎么|凭什么|不是吗|对吧|何必|至于吗|谁在乎|谁能想到|有什么用|有什么意义|怎么又|怎么可能|搞什么|周末|吃什么|吃啥|吃了吗|在吗`},
	{catchUp, `what changed|whats changed|what has changed|what happened|what did i miss|what have i missed|whats new|anything new|any updates|any update|any news|catch me up|did i miss anything|
		anything i should know|anything important|fill me in|
		什么变化|啥变化|什么变动|发生了什么|发生什么|错过了什么|什么新消息|什么进展|什么更新|什么事|啥事|重要的事`},
	{withdrawn, `never mind|nevermind|nvm|found it|ignore me|ignore that|figured it out|算了|找到了|没事了|不用了`},
	{wonders, `no idea|not sure|dont know|dunno|wondering|same question|good question|me too|^1$|不知道|不清楚|同问|也想知道`},
	{corrects, `thats wrong|that is wrong|this is wrong|youre wrong|you are wrong|^wrong$|thats not right|that is not right|not correct|incorrect$|thats not true|thats not it|
		not what i asked|not what i meant|not what i said|^i meant|you got it wrong|you misunderstood|thats outdated|^not quite|
		^不对|这不对|说得不对|说的不对|^错了|说错了|搞错了|弄错了|你错了|理解错了|不是这样|不是这个|我问的是|我说的是|答非所问`},
	{denies, `^no$|^nope$|^不是$|^不$`},
	{predicate, `is|was|isnt|wasnt|has|had|does|doesnt|didnt|can|could|cant|wont|will|would|should|might|really|said|told|got|gave|thinks|knows|seems|keeps|just|never|always|already|and|
		是|说|的|又|刚|好像|似乎|还|挺|真|太|也|都|就|可以|能|总是|老是|已经|不|没|会|和|这个|昨天|上次|给的`},
	{governs, `the|a|our|to|of|about|with|from|by|for|on|than|like|ask|asked|asking|told|tell|use|using|used|tried|try|love|hate|trust|blame|think|is|was|问|让|跟|和|把|被|给|用|叫|觉得|这个`},
	{particular, `when|whens|where|wheres|who|whos|why|how|时候|哪|谁|为什么|怎么|多少`},
	{asksTime, `when|whens|what time|what day|which day|what date|deadline|什么时候|啥时候|几点|几号|哪天|周几|星期几`},
	{asksAmount, `how much|how many|how long|多少|多久|几个`},
	{tellsTime, `today|tomorrow|yesterday|tonight|morning|afternoon|evening|noon|week|month|overnight|monday|tuesday|wednesday|thursday|friday|saturday|sunday|
		january|february|march|april|june|july|august|september|october|november|december|
		今天|明天|昨天|后天|今早|今晚|早上|上午|中午|下午|晚上|最近|下周|本周|这周|周一|周二|周三|周四|周五|周六|周日|星期|月底`},
}

// A phrase is a run of words that gives a cue.
type phrase struct {
	words             []word
	cue               cue
	opens, closes, at bool
}

// An entry is the phrases that start with one word.
type entry struct {
	// always are the cues of those that are the word alone, wherever it stands.
	always cue
	others []phrase
}

// lexicon holds the phrases by their first word.
var lexicon = sync.OnceValue(func() map[string]*entry {
	byFirst := map[string]*entry{}
	for _, group := range phrases {
		for written := range strings.SplitSeq(group.list, "|") {
			written = strings.TrimSpace(written)
			words := split(nil, written).words
			e := cmp.Or(byFirst[words[0].text], &entry{})
			byFirst[words[0].text] = e
			if p := (phrase{words, group.cue, written[0] == '^', strings.HasSuffix(written, "$"), words[0].at}); len(words) > 1 || p.opens || p.closes || p.at {
				e.others = append(e.others, p)
			} else {
				e.always |= p.cue
			}
		}
	}
	return byFirst
})

// mark gives each word the cues of the phrases that it is part of.
func mark(words []word) {
	byFirst, opening := lexicon(), true
	for i := range words {
		w := &words[i]
		if e := byFirst[w.text]; e != nil {
			w.cues |= e.always
			for n := range e.others {
				e.others[n].mark(words[i:], opening)
			}
		}
		opening = w.pause || w.at || opening && w.cues&filler != 0
	}
}

// mark gives the first of words its cue, if they are the phrase.
func (p *phrase) mark(words []word, opening bool) {
	end := len(p.words)
	if end > len(words) || p.opens && !opening || p.closes && !words[end-1].pause || p.at && !words[0].at {
		return
	}
	for i := 1; i < end; i++ {
		if p.words[i].text != words[i].text {
			return
		}
	}
	for i := range end {
		words[i].cues |= p.cue
	}
}
